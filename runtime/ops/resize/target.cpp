#include "ops/resize/target.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace minirt::runtime {
namespace {

/// Sampling tables hold 32-bit indices.
constexpr double kLongestAxis = std::numeric_limits<std::int32_t>::max();

Stretches unchanged(const Shape& shape) {
  Stretches stretches;
  for (const int64_t length : shape) stretches.push_back({.input = length, .output = length});
  return stretches;
}

void set_output(Stretch& stretch, double length) {
  require(length <= kLongestAxis && stretch.input <= kLongestAxis, "resizing an axis of ", stretch.input, " to ",
          length, " is too large: at most ", static_cast<int64_t>(kLongestAxis), " are possible");
  require(stretch.input != 0 || length == 0, "an empty axis cannot be resized to ", length);
  stretch.output = static_cast<int64_t>(length);
}

void set_ratio(Stretch& stretch, int64_t output, int64_t input) {
  stretch.numerator = static_cast<double>(output);
  stretch.denominator = static_cast<double>(input);
}

/// Gives all `axes` the least or the largest of their scales.
void keep_aspect_ratio(Stretches& stretches, const Dims& axes, AspectPolicy policy) {
  const auto scale = [&](int64_t axis) { return stretches[axis].numerator / stretches[axis].denominator; };
  const auto [least, most] =
      std::minmax_element(axes.begin(), axes.end(), [&](int64_t a, int64_t b) { return scale(a) < scale(b); });
  const Stretch chosen = stretches[policy == AspectPolicy::NotLarger ? *least : *most];
  const bool is_known =
      std::none_of(axes.begin(), axes.end(), [&](int64_t axis) { return stretches[axis].input == kUnknown; });
  for (const int64_t axis : axes) {
    Stretch& stretch = stretches[axis];
    set_ratio(stretch, chosen.output, std::max<int64_t>(chosen.input, 1));
    stretch.output = kUnknown;
    if (is_known) set_output(stretch, std::round(stretch.input * stretch.numerator / stretch.denominator));
  }
}

}  // namespace

Stretches stretch_by_scales(const Shape& shape, const Dims& axes, std::span<const double> scales) {
  require(scales.size() == axes.size(), "scales must have ", axes.size(), " values, but has ", scales.size());
  Stretches stretches = unchanged(shape);
  for (int i = 0; i < axes.rank(); ++i) {
    const auto scale = static_cast<float>(scales[i]);
    require(scale > 0 && std::isfinite(scale), "scale ", scale, " of axis ", axes[i], " must be positive and finite");
    Stretch& stretch = stretches[axes[i]];
    if (stretch.input == kUnknown || scale == 1) continue;
    // In float32, as exporters mean it: 10 times 0.7 is 7, though the float32 nearest to 0.7 is less than that.
    set_output(stretch, std::floor(static_cast<float>(static_cast<double>(stretch.input) * scale)));
    stretch.numerator = scale;
  }
  return stretches;
}

Stretches stretch_to_sizes(const Shape& shape, const Dims& axes, std::span<const int64_t> sizes, AspectPolicy policy) {
  require(sizes.size() == axes.size(), "sizes must have ", axes.size(), " values, but is ", sizes);
  Stretches stretches = unchanged(shape);
  for (int i = 0; i < axes.rank(); ++i) {
    require(sizes[i] >= 0, "sizes must not be negative, but is ", sizes);
    Stretch& stretch = stretches[axes[i]];
    set_output(stretch, static_cast<double>(sizes[i]));
    if (stretch.input > 0) set_ratio(stretch, stretch.output, stretch.input);
  }
  if (policy != AspectPolicy::Stretch) keep_aspect_ratio(stretches, axes, policy);
  return stretches;
}

void crop(Stretches& stretches, const Dims& axes, std::span<const double> roi) {
  require(roi.size() == 2 * axes.size(), "roi must have ", 2 * axes.size(), " values, but has ", roi.size());
  for (const double bound : roi)
    require(std::isfinite(static_cast<float>(bound)), "roi must be finite, but holds ", bound);
  for (int i = 0; i < axes.rank(); ++i) {
    stretches[axes[i]].start = roi[i];
    stretches[axes[i]].end = roi[axes.size() + i];
  }
}

}  // namespace minirt::runtime
