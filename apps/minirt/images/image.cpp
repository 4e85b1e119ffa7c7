// Resizing is written here, since stb's has other filters, and another interface in each Debian release.
#include "images/image.h"

#include <algorithm>
#include <cmath>

#include "terminal/failure.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

/// The source pixels of one target pixel along an axis. The weights sum to 1.
struct Taps {
  int first;
  std::vector<double> weights;
};

Taps triangle_taps(int target, int source_size, int target_size) {
  const double step = static_cast<double>(source_size) / target_size;
  const double radius = std::max(step, 1.0);
  const double centre = (target + 0.5) * step;
  Taps taps{.first = static_cast<int>(std::max(centre - radius, 0.0))};
  double sum = 0;
  for (int source = taps.first; source < source_size && source + 0.5 < centre + radius; ++source) {
    sum += taps.weights.emplace_back(std::max(1 - (std::abs(source + 0.5 - centre) / radius), 0.0));
  }
  for (double& weight : taps.weights) weight /= sum;
  return taps;
}

/// Gives each row `length` pixels, and makes it a column. So two calls resize both axes.
Image resize_rows_into_columns(const Image& image, std::int64_t length) {
  Image result(image.height, length, image.channels);
  for (int x = 0; x < length; ++x) {
    const Taps taps = triangle_taps(x, image.width, result.height);
    for (int y = 0; y < image.height; ++y) {
      for (int channel = 0; channel < image.channels; ++channel) {
        double sum = 0;
        int source = taps.first;
        for (const double weight : taps.weights) sum += weight * image.samples[image.index(source++, y, channel)];
        result.samples[result.index(y, x, channel)] = static_cast<std::uint16_t>(std::lround(sum));
      }
    }
  }
  return result;
}

}  // namespace

Image::Image(std::int64_t columns, std::int64_t rows, int channel_count)
    : width(static_cast<int>(columns)), height(static_cast<int>(rows)), channels(channel_count) {
  check_size(columns, rows);
  samples.resize(columns * rows * channels);
}

void Image::check_size(std::int64_t columns, std::int64_t rows) {
  if (columns >= 1 && rows >= 1 && columns <= kMostPixels / rows) return;
  fail("a picture of " + std::to_string(columns) + "x" + std::to_string(rows) + " is beyond the limits of 1 to " +
       counted(kMostPixels, "pixel"));
}

Image upright(Image image, int orientation) {
  if (orientation < 2 || orientation > 8) return image;
  const bool transposes = orientation >= 5;
  const bool mirrors_x = orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7;
  const bool mirrors_y = orientation == 3 || orientation == 4 || orientation >= 7;
  Image result(transposes ? image.height : image.width, transposes ? image.width : image.height, image.channels);
  for (int y = 0; y < result.height; ++y) {
    for (int x = 0; x < result.width; ++x) {
      const int u = mirrors_x ? result.width - 1 - x : x;
      const int v = mirrors_y ? result.height - 1 - y : y;
      const std::size_t source = transposes ? image.index(v, u) : image.index(u, v);
      std::copy_n(&image.samples[source], image.channels, &result.samples[result.index(x, y)]);
    }
  }
  return result;
}

Image cropped(const Image& image, std::int64_t width, std::int64_t height) {
  Image::check_size(width, height);
  Image result(std::clamp<std::int64_t>(image.height * width / height, 1, image.width),
               std::clamp<std::int64_t>(image.width * height / width, 1, image.height), image.channels);
  const int left = (image.width - result.width) / 2;
  const int top = (image.height - result.height) / 2;
  for (int y = 0; y < result.height; ++y) {
    std::copy_n(&image.samples[image.index(left, top + y)], result.width * result.channels,
                &result.samples[result.index(0, y)]);
  }
  return result;
}

Image resized(const Image& image, std::int64_t width, std::int64_t height) {
  Image::check_size(width, height);
  if (image.width == width && image.height == height) return image;
  return resize_rows_into_columns(resize_rows_into_columns(image, width), height);
}

}  // namespace minirt::cli
