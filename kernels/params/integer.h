// Work on 8-bit tensors. Kernels see every such tensor as unsigned bytes, and a signed one through ByteCoding::flip.
//
// Real numbers are float32, and each product and each sum of them is rounded on its own. They become integers by
// rounding to the nearest, with ties to even. So all kernels for one piece of work give the same bits.
#pragma once

#include <cstdint>

#include "params/window.h"

namespace minirt::kernels {

inline constexpr std::uint8_t kByteSign = 0x80;

/// A byte stands for the integer (byte ^ flip) - zero_point.
struct ByteCoding {
  /// From 0 to 255.
  std::int32_t zero_point = 0;
  /// kByteSign for int8, and 0 for uint8.
  std::uint8_t flip = 0;
};

/// A real number becomes the byte clamp(round(number) + zero_point, low, high) ^ flip. NaN gives `low`.
struct ByteTarget {
  ByteCoding coding;
  /// 0 <= low <= high <= 255
  std::int32_t low = 0;
  std::int32_t high = 255;
};

/// What becomes of a sum of products. With real = sum * scale + addend:
enum class IntegerResult : std::uint8_t {
  Sums,    ///< The sum as int32; or, if the epilogue's activation is a Requant, that of the sum as float32.
  Floats,  ///< `real`, through the epilogue's two functions.
  Bytes,   ///< `real`, to a ByteTarget.
};

/// A convolution of bytes. A matrix product is a pointwise one, with a pixel for each row. Sums wrap round at 32 bits.
struct IntegerProductParams {
  /// There is no residual.
  ConvParams conv;
  IntegerResult result = IntegerResult::Sums;
  /// A weight is the int8 `byte ^ weight_flip`.
  std::uint8_t weight_flip = 0;
  /// Promises that IntegerProductData::weight_zero_point will be null.
  bool weights_are_centred = false;
  /// From one output channel's weights to the next, and from one input channel's. Taps are adjacent.
  std::int64_t weight_column_stride = 0;
  std::int64_t weight_channel_stride = 0;
};

/// Lists with an entry for each output channel go on for this many entries more.
inline constexpr std::int64_t kColumnSlack = 32;

struct IntegerProductData {
  const std::uint8_t* x = nullptr;
  ByteCoding x_coding;
  /// Packed.
  const std::uint8_t* weight = nullptr;
  /// For each output channel, what is subtracted from its weights. Null for 0.
  const std::int32_t* weight_zero_point = nullptr;
  /// For each output channel, what its sums start from, and the terms of IntegerResult.
  const std::int32_t* bias = nullptr;
  const float* scale = nullptr;
  const float* addend = nullptr;
  void* y = nullptr;
  ByteTarget target;
};

/// Add: a * a_scale + b * b_scale. Mul: (a * b) * a_scale.
struct ByteArithmetic {
  BinaryOp op = BinaryOp::Add;
  ByteCoding a;
  ByteCoding b;
  float a_scale = 1;
  float b_scale = 1;
  ByteTarget y;
};

/// What each output position along one axis of an image reads: the entries [first[o], first[o + 1]) of `index` and
/// `weight`.
struct AxisTaps {
  std::int64_t inputs = 1;
  std::int64_t outputs = 1;
  const std::int32_t* first = nullptr;
  const std::int32_t* index = nullptr;
  const float* weight = nullptr;
  /// One for each output.
  const float* divisor = nullptr;
};

/// Pooling and resizing of channels-last images. A pixel's taps are all combinations of those of the three axes.
struct ByteResampling {
  /// Whether an output is the greatest of its taps, in the coding of `x`. Otherwise it is the real number
  ///   sum(tap * product of its weights) * (scale / product of the divisors).
  bool takes_greatest = false;
  std::int64_t channels = 0;
  AxisTaps depth;
  AxisTaps height;
  AxisTaps width;
  std::int64_t input_pixel_stride = 0;
  std::int64_t output_pixel_stride = 0;
  ByteCoding x;
  float scale = 1;
  ByteTarget y;
};

}  // namespace minirt::kernels
