// Which axes of one shape become which of another.
#pragma once

#include "core/inline_vector.h"
#include "core/layout.h"

namespace minirt::runtime {

/// The old axes [old_begin, old_end) hold as many elements as the new ones [new_begin, new_end).
struct AxisGroup {
  int old_begin = 0;
  int old_end = 0;
  int new_begin = 0;
  int new_end = 0;
};

/// The smallest such groups, which cover both shapes. The shapes must have equal sizes, above 0.
InlineVector<AxisGroup> matching_axis_groups(const Shape& old_shape, const Shape& new_shape);

/// For a reshape that needs a copy: the order nearest to the present one that can then be viewed as `new_shape`. It
/// keeps a channel shuffle channels-last.
AxisOrder order_for_reshape(const Shape& shape, const Strides& strides, const Shape& new_shape);

}  // namespace minirt::runtime
