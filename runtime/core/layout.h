// How a tensor lies in memory.
//
// Inside a plan every tensor has strides, so Transpose, Slice, Split and most Reshapes cost nothing. An operator
// states the Layout that its kernel can read, and the planner copies only a tensor that does not fit it.
#pragma once

#include <cstdint>
#include <optional>

#include "core/ir_names.h"

namespace minirt::runtime {

/// For each axis, the elements from one index to the next. Meaningless on an axis of length 1.
using Strides = Dims;

/// The axes from the outermost in memory to the innermost.
using AxisOrder = Dims;

/// Where a layout tolerates memory that belongs to something else.
enum class Gaps : std::uint8_t {
  None,
  /// The innermost axis is contiguous, and its rows are all equally far apart.
  BetweenRows,
  /// The innermost axis that is longer than 1 is contiguous. Other strides are arbitrary, even zero or negative.
  OutsideRows,
  /// Any strides at all.
  Anywhere,
};

struct Layout {
  AxisOrder order;
  Gaps gaps = Gaps::None;

  /// ONNX's own row-major order.
  static Layout dense(int rank, Gaps gaps = Gaps::None);
  /// Axis 1 innermost, by default with a pixel stride.
  static Layout channels_last(int rank, Gaps gaps = Gaps::BetweenRows);
  static Layout any(int rank) { return dense(rank, Gaps::Anywhere); }

  bool admits(const Shape& shape, const Strides& strides) const;
};

/// The strides of a tensor stored without gaps, in `order` or else row-major.
Strides packed_strides(const Shape& shape, const AxisOrder& order);
Strides packed_strides(const Shape& shape);

/// The order in which a strided tensor's axes lie. Where axes of length 1 leave a choice, it is row-major if that
/// fits, and else channels-last if that does.
AxisOrder memory_order(const Shape& shape, const Strides& strides);

/// The strides with which the same memory reads as `new_shape`, if there are any.
std::optional<Strides> reshaped_strides(const Shape& shape, const Strides& strides, const Shape& new_shape);

/// The strides with which the tensor reads as if broadcast to `target`.
Strides broadcast_strides(const Shape& shape, const Strides& strides, const Shape& target);

}  // namespace minirt::runtime
