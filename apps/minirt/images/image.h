// A picture in memory, and changes to its geometry.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace minirt::cli {

struct Image {
  static constexpr double kWhite = 65535;
  /// The most pixels that a picture may have, before or after resizing: twice those of a 64-megapixel camera.
  static constexpr std::int64_t kMostPixels = std::int64_t{1} << 27;

  /// Black. It fails beyond kMostPixels.
  Image(std::int64_t columns, std::int64_t rows, int channel_count);

  /// Fails if a picture of this size would be empty or too large.
  static void check_size(std::int64_t columns, std::int64_t rows);

  std::size_t index(int x, int y, int channel = 0) const {
    return (((std::size_t{1} * y * width) + x) * channels) + channel;
  }

  int width;
  int height;
  /// 1 for grey, 3 for RGB and 4 for RGBA.
  int channels;
  /// Row by row from the top, with the channels of a pixel side by side.
  std::vector<std::uint16_t> samples;
};

/// Turns and mirrors a picture as an Exif orientation from 1 to 8 asks.
Image upright(Image image, int orientation);

/// The largest part in the centre whose sides are as `width` to `height`.
Image cropped(const Image& image, std::int64_t width, std::int64_t height);

/// Bilinear, and averaging over all the pixels that one covers when shrinking. That is how Pillow and torchvision
/// prepare the pictures that networks are trained on.
Image resized(const Image& image, std::int64_t width, std::int64_t height);

}  // namespace minirt::cli
