// Reductions, softmax and normalizations in plain loops, computed in double.
#pragma once

#include "params/reduction.h"

namespace minirt::kernels::reference {

/// `y` is [outer][inner].
void reduce(ReduceOp op, const AxisSplit& split, const float* x, float* y);

void softmax(const AxisSplit& split, bool logarithm, const float* x, float* y);

/// `scale` and `bias` may be null.
void layer_norm(const LayerNormParams& params, const float* x, const float* scale, const float* bias, float* y);
void group_norm(const GroupNormParams& params, const float* x, const float* scale, const float* bias, float* y);

}  // namespace minirt::kernels::reference
