#include "backends/half/retyping.h"

#include <algorithm>

namespace minirt::runtime {

Operand flattened(Operand operand) {
  operand.shape = {operand.size()};
  operand.strides = {1};
  return operand;
}

Operand as_pixels(Operand images, int64_t channels, int64_t pixel_stride) {
  images.shape = {channels == 0 ? 0 : images.size() / channels, channels};
  images.strides = {pixel_stride, 1};
  return images;
}

Operand Retyping::read(const Operand& x, const AxisOrder& order) const {
  if (!x || x.dtype == dtype_) return x;
  Operand distinct = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.strides[axis] == 0) distinct.shape[axis] = std::min<int64_t>(x.shape[axis], 1);
  }
  const Operand converted = plan_.temporary_in_order(dtype_, distinct.shape, order);
  if (x.size() > 0) backend_.copy(plan_, distinct, converted);
  return distinct.shape == x.shape ? converted : converted.broadcast_to(x.shape);
}

Operand Retyping::read_in_order(const Operand& x) const { return read(x, memory_order(x.shape, x.strides)); }

Operand Retyping::read_packed(Operand weight, bool is_dense) const {
  if (!weight.constant) return is_dense ? read(weight) : read_in_order(weight);
  weight.dtype = dtype_;
  return weight;
}

Operand Retyping::read_bias(const Operand& bias) const {
  if (!bias || !bias.constant || bias.dtype == dtype_) return read(bias);
  const int64_t bytes = bias.size() * ir::element_size(dtype_);
  return plan_.pack(read_packed(bias, true), {.format = "bias", .dtype = dtype_, .size = bias.size()},
                    [bytes](const std::byte* from, std::byte* to, ThreadPool&) { std::copy_n(from, bytes, to); });
}

void Retyping::write(const Operand& y, const AxisOrder& order, FunctionRef<void(const Operand&)> compute) const {
  if (y.dtype == dtype_) return compute(y);
  const Operand result = plan_.temporary_in_order(dtype_, y.shape, order);
  compute(result);
  backend_.copy(plan_, result, y);
}

}  // namespace minirt::runtime
