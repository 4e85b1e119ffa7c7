// What the operators that work element by element share: their layout, and their way to the back end.
#pragma once

#include <initializer_list>
#include <string>

#include "ops/operator.h"
#include "reference/arithmetic.h"

namespace minirt::runtime {

using kernels::ElementOp;

/// The shape to which all inputs broadcast.
Shape broadcast_inputs(const TypeContext& node);

/// Gives output 0 the memory order of the largest of the first `inputs` inputs that is not constant. Those are read
/// where they lie, unless on the CPU their elements are scattered along the output's rows. A device writes a graph's
/// output in row-major order.
void arrange_elementwise(LayoutContext& node, int inputs);

/// Has the back end compute output 0 in one step of a formula, whose `a`, `b` and `condition` are these inputs.
void emit_step(PrepareContext& node, std::optional<ElementOp> op, std::initializer_list<int> inputs,
               const kernels::Unary& function = {});

/// An operator of two inputs that broadcast against each other.
class Broadcasting : public Operator {
 public:
  /// `has_axis` says whether it had the attributes "broadcast" and "axis" before opset 7.
  explicit Broadcasting(const NodeSpec& spec, bool has_axis = true);

  void infer_types(InferContext& node) const override;
  void infer_shapes(InferContext& node) const override;
  bool expand(Expansion& node) const override;
  void arrange(LayoutContext& node) const override;

 protected:
  /// The shape with which the second input broadcasts by NumPy's rule. Before opset 7 its first axis could be lined
  /// up with any axis of the first input.
  virtual Shape aligned_shape(const TypeContext& node) const;

 private:
  std::string op_type_;
  std::optional<int64_t> aligned_axis_;
};

/// y = a op b, whatever the type.
class BinaryStep final : public Broadcasting {
 public:
  BinaryStep(const NodeSpec& spec, ElementOp op) : Broadcasting(spec), op_(op) {}

  void prepare(PrepareContext& node) const override;

 private:
  ElementOp op_;
};

}  // namespace minirt::runtime
