// Sequences and optionals while a plan runs.
//
// In a plan such a value is one int64, its handle: the address of a Container. Whoever made the value owns that
// Container, and a kernel's lasts until the kernel runs again.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "core/ir_names.h"

namespace minirt::runtime {

/// The tensors are of the model's own type, and are never written to once they are in a container. An optional tensor
/// is a container of one.
///
/// Copies share one list, of which each sees its own number of tensors, so a copy and an append take constant time.
/// They must therefore stay within one thread.
class Container {
 public:
  /// It lasts until a copy of this container changes.
  std::span<const Tensor> tensors() const;
  int64_t size() const { return size_; }

  /// `position` is at most size().
  void insert(int64_t position, Tensor tensor);
  void push_back(Tensor tensor) { insert(size_, std::move(tensor)); }
  void erase(int64_t position);
  void clear();

  /// False for an optional without a value.
  bool present = true;

 private:
  struct List;

  /// Leaves this container with a list that ends where it does, and that may change from `position` on.
  List& list_to_change(int64_t position);

  std::shared_ptr<List> list_;
  int64_t size_ = 0;
};

const Container& read_handle(const std::byte* handle);
void write_handle(std::byte* handle, const Container& container);

}  // namespace minirt::runtime
