#include "core/layout.h"

#include <algorithm>
#include <cstdlib>

#include "core/reshaping.h"

namespace minirt::runtime {
namespace {

/// Whether the axis says anything about the order in memory.
bool is_ordered(const Shape& shape, const Strides& strides, int64_t axis) {
  return shape[axis] > 1 && strides[axis] != 0;
}

bool strides_fall_along(const Shape& shape, const Strides& strides, const AxisOrder& order) {
  int64_t outer = INT64_MAX;
  for (const int64_t axis : order) {
    if (!is_ordered(shape, strides, axis)) continue;
    if (std::abs(strides[axis]) > outer) return false;
    outer = std::abs(strides[axis]);
  }
  return true;
}

}  // namespace

Layout Layout::dense(int rank, Gaps gaps) { return {axis_range(0, rank), gaps}; }

Layout Layout::channels_last(int rank, Gaps gaps) {
  Layout layout = dense(rank, gaps);
  if (rank > 2) std::rotate(layout.order.begin() + 1, layout.order.begin() + 2, layout.order.end());
  return layout;
}

bool Layout::admits(const Shape& shape, const Strides& strides) const {
  if (gaps == Gaps::Anywhere || shape.contains(0)) return true;
  int64_t expected = 1;
  bool gap_allowed = gaps == Gaps::BetweenRows;
  for (int position = order.rank() - 1; position >= 0; --position) {
    const int64_t axis = order[position];
    if (shape[axis] == 1) continue;
    const int64_t stride = strides[axis];
    if (gaps == Gaps::OutsideRows) return stride == 1;
    const bool starts_row = gap_allowed && position != order.rank() - 1;
    if (starts_row ? stride < expected : stride != expected) return false;
    gap_allowed = gap_allowed && !starts_row;
    expected = stride * shape[axis];
  }
  return true;
}

Strides packed_strides(const Shape& shape, const AxisOrder& order) {
  if (order.rank() != shape.rank()) fail(ErrorCode::Internal, "axis order ", order, " does not fit shape ", shape);
  Strides strides = shape;
  int64_t stride = 1;
  for (int position = order.rank() - 1; position >= 0; --position) {
    strides[order[position]] = stride;
    stride = ir::checked_multiply(stride, std::max<int64_t>(shape[order[position]], 1));
  }
  return strides;
}

Strides packed_strides(const Shape& shape) {
  Strides strides = shape;
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride = ir::checked_multiply(stride, std::max<int64_t>(shape[axis], 1));
  }
  return strides;
}

AxisOrder memory_order(const Shape& shape, const Strides& strides) {
  AxisOrder order = axis_range(0, shape.rank());
  if (strides_fall_along(shape, strides, order)) return order;
  const AxisOrder channels_last = Layout::channels_last(shape.rank()).order;
  if (strides_fall_along(shape, strides, channels_last)) return channels_last;

  // Sorts the axes that have a say, and leaves the others where they are.
  for (int i = 0; i < order.rank(); ++i) {
    for (int j = i + 1; j < order.rank() && is_ordered(shape, strides, order[i]); ++j) {
      if (is_ordered(shape, strides, order[j]) && std::abs(strides[order[j]]) > std::abs(strides[order[i]])) {
        std::swap(order[i], order[j]);
      }
    }
  }
  return order;
}

std::optional<Strides> reshaped_strides(const Shape& shape, const Strides& strides, const Shape& new_shape) {
  Strides result = packed_strides(new_shape);
  if (shape.contains(0)) return result;
  for (const AxisGroup& group : matching_axis_groups(shape, new_shape)) {
    std::optional<int64_t> innermost;
    int64_t expected = 0;
    for (int axis = group.old_end - 1; axis >= group.old_begin; --axis) {
      if (shape[axis] == 1) continue;
      if (innermost && strides[axis] != expected) return std::nullopt;
      innermost = innermost.value_or(strides[axis]);
      expected = strides[axis] * shape[axis];
    }
    int64_t stride = innermost.value_or(1);
    for (int axis = group.new_end - 1; axis >= group.new_begin; --axis) {
      result[axis] = stride;
      stride *= new_shape[axis];
    }
  }
  return result;
}

Strides broadcast_strides(const Shape& shape, const Strides& strides, const Shape& target) {
  require(ir::broadcasts_to(shape, target), "shape ", shape, " does not broadcast to ", target);
  Strides result = Dims::filled(target.rank(), 0);
  const int added = target.rank() - shape.rank();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == target[added + axis]) result[added + axis] = strides[axis];
  }
  return result;
}

}  // namespace minirt::runtime
