// The operands of Backend::convert_quantized().
#pragma once

#include "ops/kernel.h"
#include "params/quantization.h"
#include "plan/operand.h"

namespace minirt::runtime {

struct QuantizationProblem {
  kernels::QuantizationParams params;
  Operand x;
  /// float32.
  Operand scale;
  /// int32, or absent.
  Operand zero_point;
  Operand y;

  kernels::QuantizationData addresses(const RunContext& run) const {
    return {run.bytes(x), run.data<float>(scale), run.data<std::int32_t>(zero_point), run.bytes(y)};
  }
};

}  // namespace minirt::runtime
