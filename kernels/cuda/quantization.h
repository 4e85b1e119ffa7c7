// QuantizeLinear and DequantizeLinear.
#pragma once

#include "cuda/launch.h"
#include "params/quantization.h"

namespace minirt::kernels::cuda {

/// Quantize in float32 precision, or Dequantize into `real_type`, which is float32 or float16.
cudaError_t convert_quantized(const QuantizationParams& params, const QuantizationData& data, DType real_type,
                              Stream stream);

}  // namespace minirt::kernels::cuda
