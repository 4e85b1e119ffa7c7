// A short list that lies where it is declared, for the steps that every bind repeats.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include "ir/failure.h"
#include "ir/shape.h"

namespace minirt::runtime {

/// By default it has room for one element for each axis of a tensor.
template <typename T, std::size_t kCapacity = ir::kMaxRank>
class InlineVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  // NOLINTNEXTLINE(modernize-use-equals-default): the elements are left as they are, whatever T's defaults.
  InlineVector() {}

  void push_back(const T& element) {
    if (size_ == kCapacity) ir::fail(ErrorCode::Internal, "a list has more than ", kCapacity, " elements");
    elements_[size_++] = element;
  }

  void pop_back() { --size_; }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  T* begin() { return elements_.data(); }
  T* end() { return begin() + size_; }
  const T* begin() const { return elements_.data(); }
  const T* end() const { return begin() + size_; }
  T* data() { return begin(); }
  const T* data() const { return begin(); }

  T& operator[](std::size_t index) { return elements_[index]; }
  const T& operator[](std::size_t index) const { return elements_[index]; }
  const T& front() const { return elements_[0]; }
  T& back() { return elements_[size_ - 1]; }
  const T& back() const { return elements_[size_ - 1]; }

 private:
  union {
    std::array<T, kCapacity> elements_;
  };
  std::size_t size_ = 0;
};

}  // namespace minirt::runtime
