// One instruction set's table of matrix kernels.
#include "simd/matrix_kernels.h"

namespace minirt::kernels::MINIRT_ISA {

const MatrixKernels& matrix_kernels() {
  static constexpr MatrixKernels kTable{};
  return kTable;
}

}  // namespace minirt::kernels::MINIRT_ISA
