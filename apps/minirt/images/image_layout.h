// How a tensor's axes hold a picture.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "minirt/tensor.hpp"

namespace minirt::cli {

struct ImageLayout {
  /// Reads [...,C,H,W], [...,H,W,C] or [H,W], where C is 1, 3 or 4, the axes before them have size 1, and any size may
  /// be open. Nothing for another shape.
  static std::optional<ImageLayout> of(const Shape& shape);

  /// With `height` and `width` as they are now.
  Shape shape() const;
  /// Of an element of that shape.
  std::size_t index(int x, int y, int channel) const;

  std::size_t rank = 0;
  bool channels_last = false;
  int channels = 0;
  /// -1 where the shape leaves it open.
  std::int64_t height = 0;
  std::int64_t width = 0;
};

}  // namespace minirt::cli
