// Reductions, and the normalizations built on them.
#pragma once

#include <cstdint>

namespace minirt::kernels {

/// A dense tensor seen as [outer][length][inner], to be worked on along its middle axis.
struct AxisSplit {
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
};

/// Min and Max propagate NaN. Reducing nothing gives the identity: 0, 1 or an infinity; and NaN for Mean.
enum class ReduceOp : std::uint8_t { Sum, Mean, Min, Max, Product };

/// y = (x - mean) / sqrt(variance + epsilon) * scale + bias over each dense row, with one scale and bias for each
/// column. Without `center` the mean is taken as 0, which is RMS normalization.
struct LayerNormParams {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  float epsilon = 0;
  bool center = true;
};

/// The same over all pixels of each group of channels of dense [batch][pixels][channels] images, with one scale and
/// bias for each channel. Instance normalization has as many groups as channels.
struct GroupNormParams {
  std::int64_t batch = 0;
  std::int64_t pixels = 0;
  std::int64_t channels = 0;
  std::int64_t groups = 1;
  float epsilon = 0;
};

}  // namespace minirt::kernels
