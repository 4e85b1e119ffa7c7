// Gathers what each output pixel sees, and takes its dot product with every filter.
#include "reference/int16_conv.h"

#include <algorithm>

#include "reference/plain_matmul.h"
#include "reference/window_taps.h"

namespace minirt::kernels::reference {

using std::int64_t;

void int16_conv(const ConvParams& params, const std::int16_t* x, const std::int16_t* weight, std::int32_t* y,
                std::int16_t* patch, int64_t first, int64_t last) {
  const Window& window = params.window;
  const int64_t channels = params.input_channels / params.groups;
  const int64_t filters = params.output_channels / params.groups;
  const int64_t depth = window.depth.kernel * window.height.kernel * window.width.kernel * channels;
  for (int64_t pixel = first; pixel < last; ++pixel) {
    std::fill_n(patch, params.groups * depth, 0);
    for_each_tap(window, pixel, [&](int64_t tap, int64_t input_pixel) {
      const std::int16_t* values = x + (input_pixel * window.input_pixel_stride);
      if (channels == 1) {
        for (int64_t group = 0; group < params.groups; ++group) patch[(group * depth) + tap] = values[group];
        return;
      }
      for (int64_t group = 0; group < params.groups; ++group) {
        std::copy_n(values + (group * channels), channels, patch + (group * depth) + (tap * channels));
      }
    });
    std::int32_t* sums = y + (pixel * window.output_pixel_stride);
    for (int64_t group = 0; group < params.groups; ++group) {
      for (int64_t filter = group * filters; filter < (group + 1) * filters; ++filter) {
        sums[filter] = dot_product(patch + (group * depth), weight + (filter * depth), depth);
      }
    }
  }
}

}  // namespace minirt::kernels::reference
