// Resampling by tables, which serves every mode of Resize.
#pragma once

#include <cstdint>
#include <vector>

#include "cuda/launch.h"

namespace minirt::kernels::cuda {

/// The most that one launch resamples.
inline constexpr int kMaxResampledAxes = 3;

/// One term of an output along one axis.
struct alignas(8) ResizeTap {
  /// Of the input. -1, in the first tap, gives the output the extrapolation value.
  std::int32_t index;
  float weight;
};

struct ResizeParams {
  struct Axis {
    std::int64_t outputs = 1;
    std::int64_t x_stride = 0;
    std::int64_t y_stride = 0;
    /// For each output, or 0 if the axis stays as it is.
    int taps = 0;
    /// Where its [outputs][taps] start in the table.
    std::int64_t first_tap = 0;
  };

  /// All axes, with the one that is innermost in the output last.
  std::vector<Axis> axes;
  float extrapolation = 0;
};

cudaError_t resize(const ResizeParams& params, const ResizeTap* table, Source x, Target y, Stream stream);

}  // namespace minirt::kernels::cuda
