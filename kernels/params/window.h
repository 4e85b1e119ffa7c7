// Convolution and pooling: a window that slides over channels-last images.
#pragma once

#include <cstdint>

#include "params/elementwise.h"

namespace minirt::kernels {

/// Output position o reads the input at o * stride - pad_begin + k * dilation, for k in [0, kernel).
/// In a transposed convolution, input position i adds to the output at i * stride - pad_begin + k * dilation, and
/// the pads may be negative.
struct WindowAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_begin = 0;
  /// As declared. With ceil_mode the last window may reach beyond it.
  std::int64_t pad_end = 0;
};

/// Images are [batch][depth][height][width] pixels. A pixel's channels are adjacent, and pixels are a fixed number
/// of elements apart, at least the channel count. Images of fewer dimensions leave the leading axes at 1.
struct Window {
  std::int64_t batch = 1;
  WindowAxis depth;
  WindowAxis height;
  WindowAxis width;
  std::int64_t input_pixel_stride = 0;
  std::int64_t output_pixel_stride = 0;
};

/// Weights are in ONNX's order: [output][input / groups][taps], or [input][output / groups][taps] when transposed.
struct ConvParams {
  Window window;
  std::int64_t groups = 1;
  /// Of all groups together.
  std::int64_t input_channels = 0;
  std::int64_t output_channels = 0;
  Epilogue epilogue;
  std::int64_t residual_pixel_stride = 0;
  bool allow_winograd = false;
};

/// Padding never wins a Max. Average divides by the taps inside the image, and AverageWithPadding by those inside
/// the image and its declared padding.
enum class PoolOp : std::uint8_t { Max, Average, AverageWithPadding };

struct PoolParams {
  PoolOp op = PoolOp::Max;
  Window window;
  std::int64_t channels = 0;
};

}  // namespace minirt::kernels
