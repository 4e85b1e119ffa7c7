#include "simd/vector_kernels.h"

#include "simd/activation.h"

namespace minirt::kernels::MINIRT_ISA {

const VectorKernels& vector_kernels() {
  static constexpr VectorKernels kKernels{.unary = apply_unary};
  return kKernels;
}

}  // namespace minirt::kernels::MINIRT_ISA
