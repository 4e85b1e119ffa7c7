#include "core/reshaping.h"

#include <algorithm>
#include <cstdlib>

namespace minirt::runtime {

InlineVector<AxisGroup> matching_axis_groups(const Shape& old_shape, const Shape& new_shape) {
  require(ir::element_count(old_shape) == ir::element_count(new_shape), "cannot view ", old_shape, " as ", new_shape);
  InlineVector<AxisGroup> groups;
  int old_axis = 0;
  int new_axis = 0;
  do {
    AxisGroup group{.old_begin = old_axis, .new_begin = new_axis};
    int64_t old_size = 1;
    int64_t new_size = 1;
    while (old_size == 1 && old_axis < old_shape.rank()) old_size *= old_shape[old_axis++];
    while (old_size != new_size) {
      if (new_size < old_size) {
        new_size *= new_shape[new_axis++];
      } else {
        old_size *= old_shape[old_axis++];
      }
    }
    group.old_end = old_axis;
    group.new_end = old_axis == old_shape.rank() ? new_shape.rank() : new_axis;
    groups.push_back(group);
  } while (old_axis < old_shape.rank());
  return groups;
}

AxisOrder order_for_reshape(const Shape& shape, const Strides& strides, const Shape& new_shape) {
  const auto least_stride = [&](const AxisGroup& group) {
    int64_t least = INT64_MAX;
    for (int axis = group.old_begin; axis < group.old_end; ++axis) {
      if (shape[axis] > 1 && strides[axis] != 0) least = std::min(least, std::abs(strides[axis]));
    }
    return least;
  };
  InlineVector<AxisGroup> groups = matching_axis_groups(shape, new_shape);
  AxisOrder order;
  while (!groups.empty()) {
    auto* const outermost = std::ranges::max_element(groups, {}, least_stride);
    for (int axis = outermost->old_begin; axis < outermost->old_end; ++axis) order.push_back(axis);
    std::copy(outermost + 1, groups.end(), outermost);
    groups.pop_back();
  }
  return order;
}

}  // namespace minirt::runtime
