// The table of one instruction set's kernels, other than convolutions and matrix products.
#pragma once

#include <cstdint>

#include "params/elementwise.h"

namespace minirt::kernels {

struct VectorKernels {
  /// y[row][column] = function(x[row][column]). Strides are those of rows, and `x` may be `y`.
  void (*unary)(const Unary& function, const float* x, std::int64_t x_stride, float* y, std::int64_t y_stride,
                std::int64_t rows, std::int64_t columns);
};

// A build defines those of its architecture. Call one only on a CPU that has the instruction set.
// clang-format off
namespace sse2 { const VectorKernels& vector_kernels(); }
namespace avx2 { const VectorKernels& vector_kernels(); }
namespace avx512 { const VectorKernels& vector_kernels(); }
namespace neon { const VectorKernels& vector_kernels(); }
// clang-format on

}  // namespace minirt::kernels
