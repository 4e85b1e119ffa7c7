// Conversions between real numbers and integers with a scale and a zero point.
#pragma once

#include <cstdint>

#include "minirt/dtype.hpp"
#include "params/loop_nest.h"

namespace minirt::kernels {

/// Rounding is to the nearest, with ties to even. Results saturate, and NaN gives the least.
enum class QuantizationStep : std::uint8_t {
  Quantize,    ///< round(x / scale) + zero point, from float32
  Dequantize,  ///< (x - zero point) * scale, to a float
};

struct QuantizationParams {
  QuantizationStep step = QuantizationStep::Quantize;
  /// Over y, x and the scales.
  LoopNest loops;
  /// Whether there is at most one zero point. Otherwise they lie as the scales do.
  bool shares_zero_point = true;
  /// Of Dequantize's input, which may be int32, and otherwise of the output, which has 8 or 16 bits.
  DType quantized = DType::UInt8;
  /// A 16-bit float here rounds the operands and the result of Quantize's division.
  DType precision = DType::Float32;
};

struct QuantizationData {
  const void* x;
  const float* scale;
  /// Null for 0.
  const std::int32_t* zero_point;
  void* y;
};

}  // namespace minirt::kernels
