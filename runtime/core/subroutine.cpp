#include "core/subroutine.h"

#include <algorithm>

namespace minirt::runtime {

AxisOrder order_with_outermost(int rank, int outermost) {
  AxisOrder order = axis_range(0, rank);
  if (outermost > 0) std::rotate(order.begin(), order.begin() + outermost, order.begin() + outermost + 1);
  return order;
}

void copy_in_row_major_order(const Argument& tensor, std::byte* target) {
  const Shape& shape = *tensor.type.shape;
  const std::size_t bytes = ir::size_in_bytes(tensor.type.dtype, shape);
  if (tensor.outermost == 0 || bytes == 0) {
    std::copy_n(tensor.data, bytes, target);
    return;
  }
  const int64_t length = shape[tensor.outermost];
  const std::size_t row_bytes = ir::size_in_bytes(tensor.type.dtype, shape.slice(tensor.outermost + 1));
  const std::size_t layer_bytes = bytes / length;
  for (std::size_t row = 0; row < layer_bytes; row += row_bytes) {
    for (int64_t layer = 0; layer < length; ++layer) {
      target = std::copy_n(tensor.data + (layer * layer_bytes) + row, row_bytes, target);
    }
  }
}

}  // namespace minirt::runtime
