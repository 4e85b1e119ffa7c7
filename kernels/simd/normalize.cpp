// Layer and group normalization.
//
// Both sum differences from an element of the data and not the data itself, so a large mean costs no accuracy. The
// mean is then kept in two parts: a float near it, and what that misses.
#include "simd/fold.h"
#include "simd/vector_functions.h"

namespace minirt::kernels::MINIRT_ISA {
namespace {

[[gnu::flatten]] void normalize_row(const LayerNormParams params, const float* x, const float* scale, const float* bias,
                                    float* y) {
  const Vec share(1 / static_cast<float>(params.columns));
  Vec center(0.0F);
  Vec miss(0.0F);
  if (params.center) {
    const Vec origin(*x);
    const Vec offset =
        share * fold_row<Sum>(params.columns, [&](int64_t i, auto count) { return load(x + i, count) - origin; });
    center = origin + offset;
    miss = (origin - center) + offset;
  }
  const Vec squares = fold_row<Sum>(params.columns, [&](int64_t i, auto count) {
    const Vec distance = load(x + i, count) - center;
    return distance * distance;
  });
  const float variance = first_lane(at_least((squares * share) - (miss * miss), Vec(0.0F)));
  const Vec gain(1 / __builtin_sqrtf(variance + params.epsilon));
  const Vec shift = -miss * gain;
  for_each_vector(params.columns, [&](int64_t i, auto count) {
    const Vec normal = multiply_add(load(x + i, count) - center, gain, shift);
    store(y + i,
          multiply_add(normal, scale != nullptr ? load(scale + i, count) : Vec(1.0F),
                       bias != nullptr ? load(bias + i, count) : Vec(0.0F)),
          count);
  });
}

/// Band number `index` among those of all images.
struct Band {
  int64_t image;
  int64_t pixels;
  /// Of its first element, in x and y.
  int64_t offset;
  /// For each channel the sum of the differences from the band's first pixel, and then that of their squares.
  float* sums;

  Band(const GroupNormWork& work, int64_t index) : image(index / work.bands) {
    const GroupNormParams& params = work.params;
    const int64_t first = index % work.bands * kBandPixels;
    pixels = smaller(kBandPixels, params.pixels - first);
    offset = ((image * params.pixels) + first) * params.channels;
    sums = work.sums + (2 * index * params.channels);
  }
};

/// For each channel of the image, y = (x - center) * gain + shift.
struct Coefficients {
  float* center;
  float* gain;
  float* shift;

  Coefficients(const GroupNormWork& work, int64_t image)
      : center(work.coefficients + (3 * image * work.params.channels)),
        gain(center + work.params.channels),
        shift(gain + work.params.channels) {}
};

void fit_group(const GroupNormWork& work, int64_t image, int64_t first, int64_t last) {
  const GroupNormParams& params = work.params;
  const double origin = work.x[(image * params.pixels * params.channels) + first];
  double sum = 0;
  double squares = 0;
  for (int64_t index = image * work.bands; index < (image + 1) * work.bands; ++index) {
    const Band band(work, index);
    for (int64_t channel = first; channel < last; ++channel) {
      const double distance = work.x[band.offset + channel] - origin;
      const double moved = band.sums[channel] + (static_cast<double>(band.pixels) * distance);
      sum += moved;
      squares += band.sums[params.channels + channel] + (distance * (band.sums[channel] + moved));
    }
  }
  const auto count = static_cast<double>(params.pixels * (last - first));
  const double offset = sum / count;
  const double variance = (squares / count) - (offset * offset);
  const double factor = 1 / __builtin_sqrt((variance < 0 ? 0 : variance) + params.epsilon);
  const auto center = static_cast<float>(origin + offset);
  const double miss = (origin - center) + offset;

  const Coefficients coefficients(work, image);
  for (int64_t channel = first; channel < last; ++channel) {
    const double gain = factor * (work.scale != nullptr ? work.scale[channel] : 1);
    coefficients.center[channel] = center;
    coefficients.gain[channel] = static_cast<float>(gain);
    coefficients.shift[channel] = static_cast<float>((work.bias != nullptr ? work.bias[channel] : 0) - (miss * gain));
  }
}

}  // namespace

void layer_norm(const LayerNormParams& params, const float* x, const float* scale, const float* bias, float* y) {
  for (int64_t row = 0; row < params.rows; ++row) {
    normalize_row(params, x + (row * params.columns), scale, bias, y + (row * params.columns));
  }
}

[[gnu::flatten]] void measure_bands(const GroupNormWork& work, int64_t first, int64_t last) {
  const int64_t channels = work.params.channels;
  for (int64_t index = first; index < last; ++index) {
    const Band band(work, index);
    for_each_strip(channels, [&]<int kVectors>(int64_t channel, auto count) {
      const float* x = work.x + band.offset + channel;
      Vec origins[kVectors];
      Vec sums[kVectors];
      Vec squares[kVectors];
      for (int v = 0; v < kVectors; ++v) {
        origins[v] = load(x + (v * kLanes), count);
        sums[v] = squares[v] = Vec(0.0F);
      }
      for (int64_t pixel = 1; pixel < band.pixels; ++pixel) {
        for (int v = 0; v < kVectors; ++v) {
          const Vec distance = load(x + (pixel * channels) + (v * kLanes), count) - origins[v];
          sums[v] += distance;
          squares[v] = multiply_add(distance, distance, squares[v]);
        }
      }
      for (int v = 0; v < kVectors; ++v) {
        store(band.sums + channel + (v * kLanes), sums[v], count);
        store(band.sums + channels + channel + (v * kLanes), squares[v], count);
      }
    });
  }
}

void fit_groups(const GroupNormWork& work, int64_t first, int64_t last) {
  const int64_t groups = work.params.groups;
  const int64_t size = work.params.channels / groups;
  for (int64_t index = first; index < last; ++index) {
    const int64_t channel = index % groups * size;
    fit_group(work, index / groups, channel, channel + size);
  }
}

[[gnu::flatten]] void normalize_bands(const GroupNormWork& work, int64_t first, int64_t last) {
  const int64_t channels = work.params.channels;
  for (int64_t index = first; index < last; ++index) {
    const Band band(work, index);
    const Coefficients line(work, band.image);
    for (int64_t pixel = 0; pixel < band.pixels; ++pixel) {
      const float* x = work.x + band.offset + (pixel * channels);
      float* y = work.y + band.offset + (pixel * channels);
      for_each_vector(channels, [&](int64_t i, auto count) {
        const Vec distance = load(x + i, count) - load(line.center + i, count);
        store(y + i, multiply_add(distance, load(line.gain + i, count), load(line.shift + i, count)), count);
      });
    }
  }
}

}  // namespace minirt::kernels::MINIRT_ISA
