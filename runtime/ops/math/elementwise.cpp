#include "ops/math/elementwise.h"

#include <utility>
#include <vector>

#include "backends/compound.h"

namespace minirt::runtime {
namespace {

int leading_input(const LayoutContext& node, int inputs) {
  const auto weight = [&](int input) {
    return std::pair(!node.is_constant(input), ir::element_count(node.shape(input)));
  };
  int leader = 0;
  for (int input = 1; input < inputs; ++input) {
    if (weight(input) > weight(leader)) leader = input;
  }
  return leader;
}

/// `order` for a tensor of another rank whose last axes line up with its own. Added axes lie outermost.
AxisOrder order_for_rank(const AxisOrder& order, int rank) {
  const int added = rank - order.rank();
  AxisOrder result;
  for (int axis = 0; axis < added; ++axis) result.push_back(axis);
  for (const int64_t axis : order) {
    if (axis + added >= 0) result.push_back(axis + added);
  }
  return result;
}

/// The stride along the innermost axis that is longer than 1.
int64_t stride_along_rows(const Shape& shape, const AxisOrder& order, const Strides& strides) {
  for (int position = order.rank() - 1; position >= 0; --position) {
    if (shape[order[position]] > 1) return strides[order[position]];
  }
  return 0;
}

}  // namespace

Shape broadcast_inputs(const TypeContext& node) {
  Shape shape = node.shape(0);
  for (int input = 1; input < node.input_count(); ++input) shape = ir::broadcast(shape, node.shape(input));
  return shape;
}

void arrange_elementwise(LayoutContext& node, int inputs) {
  const Shape shape = node.output_shape(0);
  const AxisOrder order = node.has_device() && node.gives_graph_output()
                              ? axis_range(0, shape.rank())
                              : order_for_rank(node.order(leading_input(node, inputs)), shape.rank());
  for (int input = 0; input < inputs; ++input) {
    const Strides strides = broadcast_strides(node.shape(input), node.strides(input), shape);
    // On a device, scattered reads cost less than the launch of a copy.
    const bool stays = stride_along_rows(shape, order, strides) == 0 || (node.has_device() && !node.is_constant(input));
    node.read(input, {order_for_rank(order, node.rank(input)), stays ? Gaps::Anywhere : Gaps::OutsideRows});
  }
  node.write(0, {order, node.has_device() ? Gaps::Anywhere : Gaps::OutsideRows});
}

void emit_step(PrepareContext& node, std::optional<ElementOp> op, std::initializer_list<int> inputs,
               const kernels::Unary& function) {
  auto& values = node.kept().reuse<std::vector<Operand>>();
  values.assign(1, node.output(0));
  for (const int input : inputs) values.push_back(node.input(input).broadcast_to(values.front().shape));
  const int count = static_cast<int>(inputs.size());
  const FormulaStep& step =
      node.kept().keep(FormulaStep{op, function, 1, count > 1 ? 2 : 1, count > 2 ? 3 : 1, 0, values.front().dtype});
  node.backend().formula(node, {values, {&step, 1}});
}

Broadcasting::Broadcasting(const NodeSpec& spec, bool has_axis) : op_type_(spec.op_type) {
  if (has_axis && spec.opset < 7 && spec.attributes.has("axis") && spec.attributes.get_bool("broadcast", false)) {
    aligned_axis_ = spec.attributes.get_int("axis");
  }
}

void Broadcasting::infer_types(InferContext& node) const {
  node.require_same_dtype({0, 1});
  node.set_dtype(0, node.dtype(0));
}

void Broadcasting::infer_shapes(InferContext& node) const {
  node.set_shape(0, ir::broadcast(node.shape(0), aligned_shape(node)));
}

bool Broadcasting::expand(Expansion& node) const {
  const Shape aligned = aligned_shape(node);
  if (aligned == node.shape(1)) return false;
  node.set_output(0, node.apply(op_type_, {node.input(0), node.reshape(node.input(1), aligned)}));
  return true;
}

Shape Broadcasting::aligned_shape(const TypeContext& node) const {
  Shape shape = node.shape(1);
  if (!aligned_axis_ || shape.empty()) return shape;
  const int rank = node.rank(0) - ir::normalize_axis(*aligned_axis_, node.rank(0));
  require(shape.rank() <= rank, "input ", node.input_name(1), " ", shape, " does not fit ", node.shape(0),
          " from axis ", *aligned_axis_, " on");
  shape.append(Dims::filled(rank - shape.rank(), 1));
  return shape;
}

void Broadcasting::arrange(LayoutContext& node) const {
  arrange_elementwise(node, 2);
  node.run_on_backend(Problem::Elements);
}

void BinaryStep::prepare(PrepareContext& node) const { emit_step(node, op_, {0, 1}); }

}  // namespace minirt::runtime
