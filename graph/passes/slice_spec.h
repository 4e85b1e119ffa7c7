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

/// Nothing if a parameter is not constant or is invalid, or if an axis is negative while the rank is unknown.
std::optional<std::vector<AxisSlice>> read_slice(const Node& slice);

/// What `slice` takes from an axis of `length` elements.
inline ir::Positions positions_of(const AxisSlice& slice, std::int64_t length) {
  return ir::slice_positions(slice.start, slice.end, slice.step, length);
}

}  // namespace minirt::passes
