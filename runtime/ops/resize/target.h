// Works out from the scales, sizes and roi of a Resize how each axis changes.
#pragma once

#include <cstdint>
#include <span>

#include "ops/resize/sampling.h"

namespace minirt::runtime {

/// keep_aspect_ratio_policy.
enum class AspectPolicy : std::uint8_t { Stretch, NotLarger, NotSmaller };

/// One for each axis of the input.
using Stretches = InlineVector<Stretch>;

// `axes` are those that the lists describe; the others stay as they are. Lengths in `shape` may be kUnknown, and the
// outputs that depend on them then are too.

Stretches stretch_by_scales(const Shape& shape, const Dims& axes, std::span<const double> scales);
Stretches stretch_to_sizes(const Shape& shape, const Dims& axes, std::span<const int64_t> sizes, AspectPolicy policy);

/// `roi` is all starts, and then all ends.
void crop(Stretches& stretches, const Dims& axes, std::span<const double> roi);

}  // namespace minirt::runtime
