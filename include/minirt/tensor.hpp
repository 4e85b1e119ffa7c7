// The arrays that go into and come out of a Session.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "minirt/dtype.hpp"
#include "minirt/export.h"
#include "minirt/result.hpp"

namespace minirt {

/// The size of each dimension. A scalar has none.
using Shape = std::vector<std::int64_t>;

/// Where a tensor's elements are. Device is the memory of the model's GPU.
enum class Memory : std::int32_t { Host = 0, Device = 1 };

/// A dense array in row-major order. Copies of a Tensor share their elements; clone() makes new ones.
class MINIRT_API Tensor {
 public:
  /// No tensor: its type is DType::Undefined.
  Tensor() = default;

  /// A host tensor with elements of its own, which are all zero.
  static Result<Tensor> zeros(DType dtype, const Shape& shape);

  /// Holds a copy of `data`, which is in host memory.
  static Result<Tensor> copy_of(DType dtype, const Shape& shape, const void* data);

  /// Holds a copy of `values`, which must be as many as `shape` asks for.
  template <typename T>
  static Result<Tensor> copy_of(const Shape& shape, const std::vector<T>& values) {
    return copy_counted(kDTypeOf<T>, shape, values.data(), values.size());
  }

  /// Refers to the caller's memory, which must be aligned for `dtype` and outlive every use. Nothing is copied,
  /// and a Session never writes to an input.
  static Result<Tensor> borrow(DType dtype, const Shape& shape, void* data, Memory memory = Memory::Host);

  /// The same, with the type told from the pointer. Elements that are const may only serve as an input.
  template <typename T>
  static Result<Tensor> borrow(const Shape& shape, T* data, Memory memory = Memory::Host) {
    return borrow(kDTypeOf<T>, shape, const_cast<std::remove_const_t<T>*>(data), memory);
  }

  /// A copy with elements of its own. It fails for a tensor on a device.
  Result<Tensor> clone() const;

  DType dtype() const noexcept;
  const Shape& shape() const noexcept;
  Memory memory() const noexcept;
  /// The number of elements.
  std::size_t size() const noexcept;
  std::size_t size_in_bytes() const noexcept;

  /// The elements, whatever their type. Null if they are a carried output's, and there is no memory to copy them to.
  void* raw_data() noexcept;
  const void* raw_data() const noexcept;

  /// The elements, or null if they are not of type T.
  template <typename T>
  T* data() noexcept {
    return dtype() == kDTypeOf<T> ? static_cast<T*>(raw_data()) : nullptr;
  }
  template <typename T>
  const T* data() const noexcept {
    return dtype() == kDTypeOf<T> ? static_cast<const T*>(raw_data()) : nullptr;
  }

 private:
  friend struct Internals;
  struct MINIRT_HIDDEN State;

  static Result<Tensor> copy_counted(DType dtype, const Shape& shape, const void* data, std::size_t count);

  std::shared_ptr<State> state_;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

}  // namespace minirt
