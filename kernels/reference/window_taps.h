// Walks the taps of one window.
#pragma once

#include <cstdint>

#include "params/window.h"

namespace minirt::kernels::reference {

/// Calls `body(tap, input pixel)` for each tap of an output pixel that is not padding. Pixels count through the batch.
template <typename Body>
void for_each_tap(const Window& window, std::int64_t pixel, const Body& body) {
  const auto along = [](const WindowAxis& axis, std::int64_t output, std::int64_t outer_tap, std::int64_t outer_pixel,
                        const auto& inner) {
    for (std::int64_t k = 0; k < axis.kernel; ++k) {
      const std::int64_t input = (output % axis.output * axis.stride) - axis.pad_begin + (k * axis.dilation);
      if (input >= 0 && input < axis.input) inner((outer_tap * axis.kernel) + k, (outer_pixel * axis.input) + input);
    }
  };
  const std::int64_t row = pixel / window.width.output;
  const std::int64_t plane = row / window.height.output;
  along(window.depth, plane, 0, plane / window.depth.output, [&](std::int64_t plane_tap, std::int64_t input_plane) {
    along(window.height, row, plane_tap, input_plane,
          [&](std::int64_t row_tap, std::int64_t input_row) { along(window.width, pixel, row_tap, input_row, body); });
  });
}

}  // namespace minirt::kernels::reference
