// A picture in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "minirt/frame.hpp"

namespace minirt::cli {

struct Image {
  /// The most pixels that a picture may have, before or after resizing: twice those of a 64-megapixel camera.
  static constexpr std::int64_t kMostPixels = std::int64_t{1} << 27;

  /// Black. It fails beyond kMostPixels.
  Image(std::int64_t columns, std::int64_t rows, int channel_count, int bytes_per_sample = 1);

  /// Fails if a picture of this size would be empty or too large.
  static void check_size(std::int64_t columns, std::int64_t rows);

  /// Of a sample's first byte.
  std::size_t index(int x, int y, int channel = 0) const {
    return ((((std::size_t{1} * y * width) + x) * channels) + channel) * sample_bytes;
  }

  /// It refers to `bytes`.
  Frame frame() const;

  int width;
  int height;
  /// 1 for grey, 3 for RGB and 4 for RGBA.
  int channels;
  /// 1 or 2.
  int sample_bytes;
  /// Row by row from the top, with the channels of a pixel side by side.
  std::vector<std::uint8_t> bytes;
};

}  // namespace minirt::cli
