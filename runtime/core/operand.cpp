#include "core/operand.h"

#include <algorithm>

namespace minirt::runtime {

static_assert(kernels::kMaxLoops >= ir::kMaxRank);

int64_t Operand::row_stride(int axis) const {
  std::optional<int64_t> least;
  for (int other = 0; other < rank(); ++other) {
    if (other != axis && shape[other] > 1) least = std::min(least.value_or(strides[other]), strides[other]);
  }
  return least.value_or(shape[axis]);
}

Operand Operand::sliced(int axis, int64_t start, int64_t length, int64_t step) const {
  Operand view = *this;
  view.shape[axis] = length;
  if (length > 0) view.offset += start * strides[axis];
  if (length > 1) view.strides[axis] *= step;
  return view;
}

Operand Operand::indexed(int axis, int64_t index) const {
  Operand view = sliced(axis, index, 1);
  view.shape.erase(axis);
  view.strides.erase(axis);
  return view;
}

Operand Operand::permuted(const Dims& order) const {
  return {*this, shape.permuted(order), strides.permuted(order), constant};
}

Operand Operand::broadcast_to(const Shape& target) const {
  return {*this, target, shape == target ? strides : broadcast_strides(shape, strides, target), constant};
}

Operand Operand::reshaped(const Shape& new_shape) const {
  const std::optional<Strides> new_strides = reshaped_strides(shape, strides, new_shape);
  if (!new_strides) fail(ErrorCode::Internal, shape, " with strides ", strides, " cannot be viewed as ", new_shape);
  return {*this, new_shape, *new_strides, constant};
}

kernels::LoopNest loops_over(std::initializer_list<OperandReference> operands) {
  const Operand& output = operands.begin()->operand;
  for (const auto& [operand] : operands) {
    if (operand.shape != output.shape) fail(ErrorCode::Internal, "operands ", operand.shape, " and ", output.shape);
  }
  if (const int64_t size = output.size(); size <= 1) return {.extent = {size}, .stride = {{1}, {1}, {1}}};

  kernels::LoopNest loops{.depth = 0};
  for (const int64_t axis : memory_order(output.shape, output.strides)) {
    const int64_t length = output.shape[axis];
    if (length == 1) continue;
    bool continues_outer = loops.depth > 0;
    for (int i = 0; const auto& [operand] : operands) {
      continues_outer = continues_outer && loops.stride[i++][loops.depth - 1] == operand.strides[axis] * length;
    }
    if (!continues_outer) loops.extent[loops.depth++] = 1;
    loops.extent[loops.depth - 1] *= length;
    for (int i = 0; const auto& [operand] : operands) loops.stride[i++][loops.depth - 1] = operand.strides[axis];
  }
  return loops;
}

}  // namespace minirt::runtime
