// The bins of RoiAlign and MaxRoiPool.
#include "reference/region_pool.h"

#include <algorithm>
#include <limits>

namespace minirt::kernels::reference {
namespace {

using std::int64_t;

/// How a box divides along the image's axis 0 or 1.
template <typename T>
struct BoxAxis {
  BoxAxis(const RegionParams& params, const T* box, int axis) : length(params.image.lengths[axis]) {
    start = bounded(box[1 - axis] * params.scale);
    T end = bounded(box[3 - axis] * params.scale);
    if (params.pooling == RegionPooling::PixelMax) {
      start = std::round(start);
      end = std::round(end) + 1;
    }
    bin_size = (params.half_pixel ? end - start : std::max<T>(end - start, 1)) / static_cast<T>(params.bins[axis]);
    if (params.half_pixel) start -= T{0.5};
    samples = params.samples > 0 ? params.samples : std::min(static_cast<int64_t>(std::ceil(bin_size)), kMostSamples);
  }

  /// A sample up to a pixel outside the image takes the border's value, and one farther out is zero.
  AxisTaps<T> taps(int64_t bin, int64_t sample) const {
    const T position = start + (static_cast<T>(bin) * bin_size) +
                       ((static_cast<T>(sample) + T{0.5}) * bin_size / static_cast<T>(samples));
    if (position < -1 || position > static_cast<T>(length)) return {};
    return AxisTaps<T>::linear(std::min(std::max<T>(position, 0), static_cast<T>(length - 1)), length);
  }

  int64_t first_pixel(int64_t bin) const { return inside(std::floor(static_cast<T>(bin) * bin_size)); }
  int64_t end_pixel(int64_t bin) const { return inside(std::ceil(static_cast<T>(bin + 1) * bin_size)); }
  int64_t inside(T offset) const { return std::clamp<int64_t>(static_cast<int64_t>(start + offset), 0, length); }

  int64_t length;
  T start;
  T bin_size;
  int64_t samples;
};

template <typename T>
struct Bin {
  const BoxAxis<T>& rows;
  const BoxAxis<T>& columns;
  int64_t row;
  int64_t column;
  const T* image;
  int64_t channels;

  void take_largest_pixel(T* y) const {
    const int64_t left = columns.first_pixel(column);
    const int64_t right = columns.end_pixel(column);
    const bool is_empty = left >= right || rows.first_pixel(row) >= rows.end_pixel(row);
    std::fill_n(y, channels, is_empty ? 0 : std::numeric_limits<T>::lowest());
    for (int64_t line = rows.first_pixel(row); line < rows.end_pixel(row); ++line) {
      for (int64_t pixel = (line * columns.length) + left; pixel < (line * columns.length) + right; ++pixel) {
        for (int64_t c = 0; c < channels; ++c) y[c] = std::max(y[c], image[(pixel * channels) + c]);
      }
    }
  }

  /// A tap outside the image has a share of 0.
  T largest_share(const PixelTaps<T>& taps, int64_t channel) const {
    T largest = taps.count() < 4 ? 0 : std::numeric_limits<T>::lowest();
    for (int tap = 0; tap < taps.count(); ++tap)
      largest = std::max(largest, taps.share(tap, image + channel, channels));
    return largest;
  }

  void take_samples(bool takes_max, T* y) const {
    const int64_t count = std::max<int64_t>(rows.samples, 0) * std::max<int64_t>(columns.samples, 0);
    std::fill_n(y, channels, takes_max && count > 0 ? std::numeric_limits<T>::lowest() : 0);
    for (int64_t sample = 0; sample < count; ++sample) {
      PixelTaps<T> taps(takes_max ? 1 : 1 / static_cast<T>(count));
      taps.add_axis(rows.taps(row, sample / columns.samples), rows.length);
      taps.add_axis(columns.taps(column, sample % columns.samples), columns.length);
      for (int64_t c = 0; c < channels; ++c) {
        y[c] = takes_max ? std::max(y[c], largest_share(taps, c)) : y[c] + taps.sample(image + c, channels);
      }
    }
  }
};

}  // namespace

template <typename T>
void pool_region(const RegionParams& params, const T* image, const T* box, T* y) {
  const BoxAxis<T> rows(params, box, 0);
  const BoxAxis<T> columns(params, box, 1);
  for (int64_t row = 0; row < params.bins[0]; ++row) {
    for (int64_t column = 0; column < params.bins[1]; ++column, y += params.image.channels) {
      const Bin<T> bin{rows, columns, row, column, image, params.image.channels};
      if (params.pooling == RegionPooling::PixelMax) {
        bin.take_largest_pixel(y);
      } else {
        bin.take_samples(params.pooling == RegionPooling::SampledMax, y);
      }
    }
  }
}

template void pool_region(const RegionParams&, const float*, const float*, float*);
template void pool_region(const RegionParams&, const double*, const double*, double*);

}  // namespace minirt::kernels::reference
