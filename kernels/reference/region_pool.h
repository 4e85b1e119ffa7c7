// Pools a box of an image into a fixed grid of bins.
#pragma once

#include <array>
#include <cstdint>

#include "reference/sampling.h"

namespace minirt::kernels::reference {

enum class RegionPooling : std::uint8_t {
  /// The mean of bilinear samples.
  SampledAverage,
  /// The largest share that a pixel has in such a sample, which is how ONNX defines RoiAlign's "max".
  SampledMax,
  /// The largest of the pixels that the bin touches, once the box is rounded to whole ones.
  PixelMax,
};

/// Along one axis of a bin. The limit keeps an absurd box from taking hours.
inline constexpr std::int64_t kMostSamples = 4096;

struct RegionParams {
  ImageSize image;
  RegionPooling pooling = RegionPooling::SampledAverage;
  /// The height and the width of the output.
  std::array<std::int64_t, 2> bins{1, 1};
  /// From a box's coordinates to the image's.
  float scale = 1;
  /// Along each axis of a bin, or 0 for about one for each pixel.
  std::int64_t samples = 0;
  bool half_pixel = false;
};

/// `box` is {left, top, right, bottom}, and `y` is [bins][channels]. T is float or double.
template <typename T>
void pool_region(const RegionParams& params, const T* image, const T* box, T* y);

}  // namespace minirt::kernels::reference
