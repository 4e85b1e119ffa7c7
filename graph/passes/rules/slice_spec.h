// The constant parameters of a Slice.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "passes/rewriter.h"

namespace minirt::passes {

struct AxisSlice {
  /// Counted from the front.
  std::int64_t axis = 0;
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::int64_t step = 1;
};

/// The positions first, first + step, ..., of which there are `count`. The step is 1 unless there are two or more.
struct Positions {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t step = 1;
};

/// Nothing if a parameter is not constant or is invalid, or if an axis is negative while the rank is unknown.
std::optional<std::vector<AxisSlice>> read_slice(const Node& slice);

/// What `slice` takes from an axis of `length` elements.
Positions positions_of(const AxisSlice& slice, std::int64_t length);

}  // namespace minirt::passes
