#include "images/image.h"

#include "terminal/failure.h"
#include "terminal/text.h"

namespace minirt::cli {

Image::Image(std::int64_t columns, std::int64_t rows, int channel_count, int bytes_per_sample)
    : width(static_cast<int>(columns)),
      height(static_cast<int>(rows)),
      channels(channel_count),
      sample_bytes(bytes_per_sample) {
  check_size(columns, rows);
  bytes.resize(columns * rows * channels * sample_bytes);
}

Frame Image::frame() const {
  using enum PixelFormat;
  constexpr PixelFormat kFormats[][3] = {{Grey, Rgb, Rgba}, {Grey16, Rgb16, Rgba16}};
  return {.format = kFormats[sample_bytes - 1][channels / 2],
          .width = width,
          .height = height,
          .planes = {Plane{bytes.data(), bytes.size()}}};
}

void Image::check_size(std::int64_t columns, std::int64_t rows) {
  if (columns >= 1 && rows >= 1 && columns <= kMostPixels / rows) return;
  fail("a picture of " + std::to_string(columns) + "x" + std::to_string(rows) + " is beyond the limits of 1 to " +
       counted(kMostPixels, "pixel"));
}

}  // namespace minirt::cli
