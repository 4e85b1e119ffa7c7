#include "ops/resize/sampling.h"

#include <algorithm>
#include <cmath>

#include "ir/limits.h"

namespace minirt::runtime {
namespace {

/// Where in the input an output position lies.
double source_position(const Sampling& sampling, const Stretch& stretch, int64_t output) {
  const auto position = static_cast<double>(output);
  const auto last_input = static_cast<double>(stretch.input - 1);
  const auto last_output = static_cast<double>(stretch.output - 1);
  const auto unscale = [&](double x) {
    const double exact = x * stretch.denominator / stretch.numerator;
    // A float32 scale stands for a number near it. Frameworks divide in float32, and so land on that number's ties.
    const bool is_rounded =
        sampling.interpolation == Interpolation::Nearest && stretch.numerator != std::floor(stretch.numerator);
    return is_rounded ? static_cast<float>(exact) : exact;
  };
  switch (sampling.coordinates) {
    case Coordinates::HalfPixel:
      break;
    case Coordinates::HalfPixelSymmetric:
      return (last_input / 2) + unscale(position - (last_output / 2));
    case Coordinates::PytorchHalfPixel:
      if (stretch.output == 1) return 0;
      break;
    case Coordinates::AlignCorners:
      return stretch.output == 1 ? 0 : position * last_input / last_output;
    case Coordinates::Asymmetric:
      return unscale(position);
    case Coordinates::TfHalfPixelForNn:
      return unscale(position + 0.5);
    case Coordinates::TfCropAndResize:
      if (stretch.output == 1) return (stretch.start + stretch.end) / 2 * last_input;
      // In this form, rounding cannot push either end out of the input.
      return ((stretch.start * (last_output - position)) + (stretch.end * position)) * last_input / last_output;
  }
  return unscale(position + 0.5) - 0.5;
}

double round_position(Rounding rounding, const Stretch& stretch, double position) {
  switch (rounding) {
    case Rounding::HalfDown:
      return std::ceil(position - 0.5);
    case Rounding::HalfUp:
      return std::floor(position + 0.5);
    case Rounding::Floor:
      return std::floor(position);
    case Rounding::Ceil:
      return std::ceil(position);
    case Rounding::ByDirection:
      break;
  }
  return stretch.numerator < stretch.denominator ? std::ceil(position) : std::floor(position);
}

std::int32_t clamped_index(const Stretch& stretch, double position) {
  return static_cast<std::int32_t>(std::clamp(position, 0.0, static_cast<double>(stretch.input - 1)));
}

/// The weight of a sample at `distance`: a triangle, or Keys' cubic.
double filter(const Sampling& sampling, double distance) {
  const double x = std::abs(distance);
  if (sampling.interpolation == Interpolation::Linear) return std::max(1 - x, 0.0);
  const double a = sampling.cubic_coefficient;
  if (x <= 1) return ((((a + 2) * x) - (a + 3)) * x * x) + 1;
  return x < 2 ? a * (x - 1) * (x - 2) * (x - 2) : 0;
}

/// Antialiasing widens the filter by as much as the axis shrinks.
double filter_width(const Sampling& sampling, const Stretch& stretch) {
  return sampling.antialias ? std::max(stretch.denominator / stretch.numerator, 1.0) : 1;
}

bool is_outside(const Stretch& stretch, double position) { return position < 0 || position > stretch.input - 1; }

/// Samples beyond the input repeat its edge, or with exclude_outside are left out. The weights add up to 1.
void write_taps(const Sampling& sampling, const Stretch& stretch, double position, ResizeAxis& table, int64_t entry) {
  const double width = filter_width(sampling, stretch);
  const int before = (table.taps / 2) - 1;
  const double first = std::floor(position) - before;
  double sum = 0;
  for (int tap = 0; tap < table.taps; ++tap) {
    const double at = first + tap;
    const std::int32_t index = clamped_index(stretch, at);
    const double weight = sampling.exclude_outside && index != at ? 0 : filter(sampling, (at - position) / width);
    table.index[entry + tap] = index;
    table.weight[entry + tap] = static_cast<float>(weight);
    sum += weight;
  }
  if (sum == 0) return;
  for (float& weight : table.weight.subspan(entry, table.taps)) weight = static_cast<float>(weight / sum);
}

}  // namespace

int count_taps(const Sampling& sampling, const Stretch& stretch) {
  if (sampling.interpolation == Interpolation::Nearest) return 1;
  const double radius = (sampling.interpolation == Interpolation::Linear ? 1 : 2) * filter_width(sampling, stretch);
  constexpr double kLargestRadius = 1 << 28;
  require(radius <= kLargestRadius, "the antialiasing filter is too wide");
  return 2 * static_cast<int>(std::ceil(radius));
}

bool extrapolates(const Sampling& sampling, const Stretch& stretch) {
  if (sampling.coordinates != Coordinates::TfCropAndResize) return false;
  for (int64_t output = 0; output < stretch.output; ++output) {
    if (is_outside(stretch, source_position(sampling, stretch, output))) return true;
  }
  return false;
}

ResizeAxis sample_axis(int axis, const Sampling& sampling, const Stretch& stretch, KeptObjects& memory) {
  ResizeAxis table{.axis = axis, .taps = count_taps(sampling, stretch)};
  ir::require_memory("its table of samples", 8 * static_cast<double>(stretch.output) * table.taps);
  table.index = memory.table<std::int32_t>(stretch.output * table.taps);
  table.weight = memory.table<float>(stretch.output * table.taps);
  if (extrapolates(sampling, stretch)) table.outside = memory.table<std::uint8_t>(stretch.output);
  for (int64_t output = 0; output < stretch.output; ++output) {
    const double position = source_position(sampling, stretch, output);
    if (!table.outside.empty()) table.outside[output] = is_outside(stretch, position) ? 1 : 0;
    if (sampling.interpolation == Interpolation::Nearest) {
      table.index[output] = clamped_index(stretch, round_position(sampling.rounding, stretch, position));
      table.weight[output] = 1;
    } else {
      write_taps(sampling, stretch, position, table, output * table.taps);
    }
  }
  return table;
}

}  // namespace minirt::runtime
