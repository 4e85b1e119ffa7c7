// The SIMD kernels behind Conv, ConvTranspose and MatMul.
#pragma once

namespace minirt::kernels {

struct MatrixKernels {};

}  // namespace minirt::kernels
