// A tensor as a kernel is prepared for it: everything is known but its address.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "core/ir_names.h"
#include "core/layout.h"
#include "params/loop_nest.h"

namespace minirt::runtime {

/// Where a tensor's first element lies. A kernel that needs no more captures just this, and gets the address from the
/// RunContext.
struct Address {
  /// False for an omitted input or output.
  explicit operator bool() const { return buffer >= 0; }

  /// As stored, which need not be the model's type: see LayoutContext.
  DType dtype = DType::Undefined;
  /// The plan's buffer that holds it, and the elements from the start of that to its first.
  int buffer = -1;
  int64_t offset = 0;
};

struct Operand : Address {
  Shape shape;
  Strides strides;
  /// Whether its contents are the same in every run, at every shape.
  bool constant = false;

  int rank() const { return shape.rank(); }
  int64_t size() const { return ir::element_count(shape); }

  /// For Gaps::BetweenRows with `axis` innermost: the elements from one row to the next.
  int64_t row_stride(int axis) const;
  int64_t pixel_stride() const { return row_stride(1); }

  // Other views of the same memory.
  Operand sliced(int axis, int64_t start, int64_t length, int64_t step = 1) const;
  /// One index of `axis`, which is dropped.
  Operand indexed(int axis, int64_t index) const;
  Operand permuted(const Dims& order) const;
  Operand broadcast_to(const Shape& target) const;
  /// Fails unless the strides allow it, as dense ones always do.
  Operand reshaped(const Shape& new_shape) const;
};

/// A parameter's type, which spares a list of operands their copies.
struct OperandReference {
  OperandReference(const Operand& referred) : operand(referred) {}

  const Operand& operand;
};

/// The shortest loops over one to three operands of one shape. The first is the output, whose memory order they
/// follow.
kernels::LoopNest loops_over(std::initializer_list<OperandReference> operands);

}  // namespace minirt::runtime
