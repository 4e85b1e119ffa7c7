#include "reference/resize.h"

#include <array>

#include "params/loop_nest.h"

namespace minirt::kernels::reference {
namespace {

using std::int64_t;

/// The output at `position`, which has one index for each axis.
double sample(std::span<const SampledAxis> axes, const int64_t* position, const float* x) {
  if (axes.empty()) return *x;
  const SampledAxis& axis = axes.front();
  const auto read = [&](int64_t index) { return sample(axes.subspan(1), position + 1, x + (index * axis.x_stride)); };
  const ResizeTable& table = axis.table;
  if (table.index == nullptr) return read(*position);
  if (table.taps == 1) return read(table.index[*position]);
  double sum = 0;
  for (int64_t tap = *position * table.taps; tap < (*position + 1) * table.taps; ++tap) {
    sum += table.weight[tap] * read(table.index[tap]);
  }
  return sum;
}

}  // namespace

void resize(std::span<const SampledAxis> axes, float extrapolation, const float* x, float* y, int64_t first,
            int64_t last) {
  std::array<int64_t, kMaxLoops> position{};
  for (int64_t output = first; output < last; ++output) {
    int64_t rest = output;
    int64_t offset = 0;
    bool outside = false;
    for (std::size_t i = axes.size(); i-- > 0;) {
      position[i] = rest % axes[i].table.outputs;
      rest /= axes[i].table.outputs;
      offset += position[i] * axes[i].y_stride;
      outside = outside || (axes[i].outside != nullptr && axes[i].outside[position[i]] != 0);
    }
    y[offset] = outside ? extrapolation : static_cast<float>(sample(axes, position.data(), x));
  }
}

}  // namespace minirt::kernels::reference
