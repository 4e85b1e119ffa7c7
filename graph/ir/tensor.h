// A dense array in host memory: a weight, an attribute or a folded result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ir/memory.h"
#include "ir/shape.h"
#include "minirt/dtype.hpp"

namespace minirt::ir {

/// The bytes that a dense tensor takes. Fails on overflow, on an unknown dimension and on an unsupported type.
std::size_t size_in_bytes(DType dtype, const Shape& shape);

/// Copies share their elements. Write only to a tensor that you have just allocated.
class Tensor {
 public:
  /// No tensor: its type is DType::Undefined.
  Tensor() = default;
  /// Uninitialized.
  Tensor(DType dtype, const Shape& shape);
  /// Over existing elements.
  Tensor(DType dtype, const Shape& shape, Block elements);

  /// `values`, converted to `dtype`: as many as `shape` holds, or a single one to repeat.
  static Tensor from_doubles(DType dtype, const Shape& shape, std::span<const double> values);
  static Tensor from_integers(DType dtype, const Shape& shape, std::span<const std::int64_t> values);
  /// Borrows the elements.
  static Tensor over(DType dtype, const Shape& shape, const void* elements);
  /// A 0-d tensor.
  static Tensor scalar(DType dtype, double value);
  /// A 1-d int64 tensor.
  static Tensor int64_list(std::span<const std::int64_t> values);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return shape_.rank(); }
  /// The number of elements.
  std::int64_t size() const { return size_; }
  std::size_t size_in_bytes() const { return static_cast<std::size_t>(size_) * dtype_size(dtype_); }

  const Block& block() const { return elements_; }
  std::byte* bytes() { return elements_.get(); }
  const std::byte* bytes() const { return elements_.get(); }

  /// Fails if the elements are not of type T.
  template <typename T>
  std::span<T> values() {
    require_dtype(kDTypeOf<T>);
    return {reinterpret_cast<T*>(bytes()), static_cast<std::size_t>(size_)};
  }
  template <typename T>
  std::span<const T> values() const {
    require_dtype(kDTypeOf<T>);
    return {reinterpret_cast<const T*>(bytes()), static_cast<std::size_t>(size_)};
  }

  /// Sets the elements as from_doubles() and from_integers() do.
  void assign(std::span<const double> values);
  void assign(std::span<const std::int64_t> values);

  /// Every element of any type, converted.
  std::vector<double> to_doubles() const;
  /// The same into the caller's memory.
  void read(double* values) const;
  /// Every element of an integer or bool tensor. Fails on a floating-point one.
  std::vector<std::int64_t> to_integers() const;
  /// The same for a tensor of exactly one element, whatever its rank.
  double to_double() const;
  std::int64_t to_integer() const;

  /// A copy with elements of its own.
  Tensor clone() const;
  /// False where they are borrowed, and so may be gone by the time that a copy is read.
  bool owns_elements() const { return elements_.use_count() > 0; }

  /// The same elements under another shape of equal size.
  Tensor reshaped(const Shape& shape) const;

  /// Equal type, shape and bytes.
  bool operator==(const Tensor& other) const;

 private:
  void require_dtype(DType dtype) const;

  DType dtype_ = DType::Undefined;
  Shape shape_;
  std::int64_t size_ = 0;
  Block elements_;
};

}  // namespace minirt::ir
