// Sequences and optionals while a plan runs.
//
// To the planner such a value is one int64: the address of a Container. The kernel that made the value owns that
// Container, which lasts until the kernel runs again.
#pragma once

#include <cstddef>
#include <vector>

#include "ops/operator.h"

namespace minirt::runtime {

/// The tensors are of the model's own type, and are never written to once they are in a container.
struct Container {
  /// For an optional tensor, that one alone.
  std::vector<Tensor> tensors;
  /// False for an optional without a value.
  bool present = true;
};

const Container& read_handle(const std::byte* handle);
void write_handle(std::byte* handle, const Container& container);

/// Has every tensor that the node reads or writes stored as its own type, as containers and bodies need it.
void keep_own_types(LayoutContext& node);

/// A tensor with a copy of a dense operand's elements.
Tensor copy_of(const RunContext& run, const Operand& operand);

/// Gives an open output the shape and the elements of `tensor`.
void copy_to(RunContext& run, const Tensor& tensor, const Operand& output);

}  // namespace minirt::runtime
