// Turns the modes of Resize into the table of what each output position reads.
#pragma once

#include <cstdint>

#include "backends/backend.h"

namespace minirt::runtime {

enum class Interpolation : std::uint8_t { Nearest, Linear, Cubic };

/// coordinate_transformation_mode.
enum class Coordinates : std::uint8_t {
  HalfPixel,
  HalfPixelSymmetric,
  PytorchHalfPixel,
  AlignCorners,
  Asymmetric,
  TfHalfPixelForNn,
  TfCropAndResize,
};

/// nearest_mode. Before opset 11 there was none: enlarging took the floor, and shrinking the ceiling.
enum class Rounding : std::uint8_t { HalfDown, HalfUp, Floor, Ceil, ByDirection };

struct Sampling {
  Interpolation interpolation = Interpolation::Nearest;
  Coordinates coordinates = Coordinates::Asymmetric;
  Rounding rounding = Rounding::ByDirection;
  float cubic_coefficient = -0.75F;
  bool exclude_outside = false;
  bool antialias = false;
};

/// How one axis changes.
struct Stretch {
  int64_t input = 0;
  int64_t output = 0;
  /// The scale is numerator / denominator. Where it comes from sizes, keeping both keeps ties exact.
  double numerator = 1;
  double denominator = 1;
  /// The part of the input that tf_crop_and_resize reads, as fractions of it.
  double start = 0;
  double end = 1;

  bool changes_nothing() const { return output == input && numerator == denominator && start == 0 && end == 1; }
};

// Neither length may be 0.

int count_taps(const Sampling& sampling, const Stretch& stretch);
/// Whether any output lies outside the input, and takes the extrapolation value.
bool extrapolates(const Sampling& sampling, const Stretch& stretch);
ResizeAxis sample_axis(int axis, const Sampling& sampling, const Stretch& stretch, KeptObjects& memory);

}  // namespace minirt::runtime
