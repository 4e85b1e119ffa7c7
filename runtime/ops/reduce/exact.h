// Reduces the types that the back ends do not compute in: integers, bool and float64.
#pragma once

#include "core/contexts.h"
#include "params/reduction.h"

namespace minirt::runtime {

/// Emits a host kernel that reduces each dense row of input 0 to one element of output 0. Both are stored as the
/// host_type() of their own type. Integers wrap round, and their mean is truncated.
void emit_exact_reduction(PrepareContext& node, kernels::ReduceOp op);

}  // namespace minirt::runtime
