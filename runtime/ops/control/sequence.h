// What the operators on sequences, optionals and subgraphs share.
#pragma once

#include "core/container.h"
#include "ops/operator.h"

namespace minirt::runtime {

/// Has every tensor that the node reads or writes stored as its own type, as containers and bodies need it.
void keep_own_types(LayoutContext& node);

/// A tensor with a copy of a dense operand's elements.
Tensor copy_of(const RunContext& run, const Operand& operand);

/// Gives an open output the shape and the elements of `tensor`.
void copy_to(RunContext& run, const Tensor& tensor, const Operand& output);

}  // namespace minirt::runtime
