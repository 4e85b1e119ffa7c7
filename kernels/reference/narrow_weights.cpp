#include "reference/narrow_weights.h"

#include <algorithm>

#include "minirt/float16.hpp"

namespace minirt::kernels::reference {
namespace {

template <typename Half>
void widen_halves(const void* codes, std::int64_t count, float* weights) {
  const auto* halves = static_cast<const Half*>(codes);
  std::transform(halves, halves + count, weights, [](Half half) { return static_cast<float>(half); });
}

}  // namespace

void widen_weights(const WeightCoding& coding, const void* codes, std::int64_t count, std::int64_t column_stride,
                   std::int64_t columns, float* weights) {
  using Code = WeightCoding::Code;
  if (coding.code == Code::Float16) return widen_halves<Float16>(codes, count, weights);
  if (coding.code == Code::BFloat16) return widen_halves<BFloat16>(codes, count, weights);
  for (std::int64_t first = 0; first < count; first += column_stride) {
    const std::int64_t column = first / column_stride % columns;
    for (std::int64_t i = first; i < std::min(first + column_stride, count); ++i) {
      const auto byte = static_cast<const std::uint8_t*>(codes)[i];
      const int code = coding.code == Code::Int8 && byte >= 128 ? byte - 256 : byte;
      weights[i] = (static_cast<float>(code) - coding.zero_points[column]) * coding.scales[column];
      if (coding.dropped_bits == kDroppedByFloat16) weights[i] = static_cast<float>(Float16(weights[i]));
      if (coding.dropped_bits == kDroppedByBFloat16) weights[i] = static_cast<float>(BFloat16(weights[i]));
    }
  }
}

}  // namespace minirt::kernels::reference
