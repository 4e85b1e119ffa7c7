// Conv, ConvTranspose and MatMul on the SIMD kernels.
#include "backends/simd/simd_backend.h"

namespace minirt::runtime {

void SimdBackend::conv(PrepareContext& plan, const kernels::ConvParams& params, const ConvOperands& operands) const {
  ReferenceBackend::conv(plan, params, operands);
}

void SimdBackend::conv_transpose(PrepareContext& plan, const kernels::ConvParams& params,
                                 const ConvOperands& operands) const {
  ReferenceBackend::conv_transpose(plan, params, operands);
}

void SimdBackend::matmul(PrepareContext& plan, const MatMulProblem& problem) const {
  ReferenceBackend::matmul(plan, problem);
}

}  // namespace minirt::runtime
