// What convolutions and matrix products have in common, and the shape of the latter.
#pragma once

#include <cstdint>

#include "params/elementwise.h"

namespace minirt::kernels {

/// y = epilogue(x * weight), where `*` is a convolution or a matrix product. `bias` and `residual` may be null.
struct ProductData {
  const float* x = nullptr;
  const float* weight = nullptr;
  const float* bias = nullptr;
  const float* residual = nullptr;
  float* y = nullptr;
};

/// y[rows][columns] = epilogue(alpha * x[rows][depth] weight[depth][columns]). The depth may be 0.
struct MatMulParams {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  std::int64_t x_row_stride = 0;
  std::int64_t weight_depth_stride = 0;
  std::int64_t weight_column_stride = 0;
  std::int64_t residual_row_stride = 0;
  std::int64_t y_row_stride = 0;
  float alpha = 1;
  Epilogue epilogue;
};

}  // namespace minirt::kernels
