// Resampling, as tables that say what each output position reads.
#pragma once

#include <cstdint>

namespace minirt::kernels {

/// Output o is the sum over t < taps of weight[o * taps + t] * x[index[o * taps + t]]. A single tap has weight 1.
struct ResizeTable {
  std::int64_t outputs = 0;
  std::int64_t taps = 1;
  const std::int32_t* index = nullptr;
  const float* weight = nullptr;
};

}  // namespace minirt::kernels
