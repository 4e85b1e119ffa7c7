// Resampling along any number of axes in plain loops.
#pragma once

#include <cstdint>
#include <span>

#include "params/resize.h"

namespace minirt::kernels::reference {

/// One axis of the tensors, resampled or not.
struct SampledAxis {
  /// Without indices, the axis stays as it is.
  ResizeTable table;
  /// Null, or for each output whether it takes the extrapolation value.
  const std::uint8_t* outside = nullptr;
  std::int64_t x_stride = 0;
  std::int64_t y_stride = 0;
};

/// Computes the outputs [first, last), counted along `axes` with the last one fastest.
void resize(std::span<const SampledAxis> axes, float extrapolation, const float* x, float* y, std::int64_t first,
            std::int64_t last);

}  // namespace minirt::kernels::reference
