// Quantizes and dequantizes tensors of any type and layout.
#pragma once

#include <cstdint>

#include "params/quantization.h"

namespace minirt::kernels::reference {

/// Converts the elements [first, last), in the order of the loops. Dequantize gives float32.
void convert_quantized(const QuantizationParams& params, const QuantizationData& data, std::int64_t first,
                       std::int64_t last);

}  // namespace minirt::kernels::reference
