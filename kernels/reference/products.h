// Convolutions and matrix products in plain loops. Sums are kept in double precision.
#pragma once

#include <cstdint>

#include "params/product.h"
#include "params/window.h"

namespace minirt::kernels::reference {

/// The output pixels of all images together.
std::int64_t output_pixel_count(const Window& window);

/// Both compute the output pixels [first, last), from weights in ONNX's order.
void conv(const ConvParams& params, const ProductData& data, std::int64_t first, std::int64_t last);
void conv_transpose(const ConvParams& params, const ProductData& data, std::int64_t first, std::int64_t last);

/// Computes the output rows [first, last).
void matmul(const MatMulParams& params, const ProductData& data, std::int64_t first, std::int64_t last);

}  // namespace minirt::kernels::reference
