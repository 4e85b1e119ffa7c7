// What has no SIMD kernel falls back on the plain loops.
#include "backends/simd/simd_backend.h"

namespace minirt::runtime {

void SimdBackend::copy(PrepareContext& plan, const Operand& x, const Operand& y) const {
  ReferenceBackend::copy(plan, x, y);
}

void SimdBackend::unary(PrepareContext& plan, const kernels::Unary& function, const Operand& x,
                        const Operand& y) const {
  ReferenceBackend::unary(plan, function, x, y);
}

void SimdBackend::binary(PrepareContext& plan, kernels::BinaryOp op, const Operand& a, const Operand& b,
                         const Operand& y, const kernels::Unary& activation) const {
  ReferenceBackend::binary(plan, op, a, b, y, activation);
}

void SimdBackend::pool(PrepareContext& plan, const kernels::PoolParams& params, const Operand& x,
                       const Operand& y) const {
  ReferenceBackend::pool(plan, params, x, y);
}

void SimdBackend::resize(PrepareContext& plan, const ResizeProblem& problem) const {
  ReferenceBackend::resize(plan, problem);
}

void SimdBackend::reduce(PrepareContext& plan, kernels::ReduceOp op, const kernels::AxisSplit& split, const Operand& x,
                         const Operand& y) const {
  ReferenceBackend::reduce(plan, op, split, x, y);
}

void SimdBackend::softmax(PrepareContext& plan, const kernels::AxisSplit& split, bool logarithm, const Operand& x,
                          const Operand& y) const {
  ReferenceBackend::softmax(plan, split, logarithm, x, y);
}

void SimdBackend::layer_norm(PrepareContext& plan, const kernels::LayerNormParams& params, const Operand& x,
                             const Operand& scale, const Operand& bias, const Operand& y) const {
  ReferenceBackend::layer_norm(plan, params, x, scale, bias, y);
}

void SimdBackend::group_norm(PrepareContext& plan, const kernels::GroupNormParams& params, const Operand& x,
                             const Operand& scale, const Operand& bias, const Operand& y) const {
  ReferenceBackend::group_norm(plan, params, x, scale, bias, y);
}

}  // namespace minirt::runtime
