#include "ops/math/elementwise.h"

#include <algorithm>
#include <utility>

#include "reference/loops.h"

namespace minirt::runtime {
namespace {

using kernels::reference::Fault;
using kernels::reference::Row;

constexpr double kCyclesPerElement = 2;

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

void fail_on(Fault fault, DType dtype) {
  require(fault != Fault::DivisionByZero, "integer division by zero");
  require(fault != Fault::DivisionOverflow, "the least ", dtype, " divided by -1 overflows");
}

}  // namespace

Shape broadcast_inputs(const TypeContext& node) {
  Shape shape = node.shape(0);
  for (int input = 1; input < node.input_count(); ++input) shape = ir::broadcast(shape, node.shape(input));
  return shape;
}

void arrange_elementwise(LayoutContext& node, int inputs) {
  const Shape shape = node.output_shape(0);
  const AxisOrder order = order_for_rank(node.order(leading_input(node, inputs)), shape.rank());
  for (int input = 0; input < inputs; ++input) {
    const Strides strides = broadcast_strides(node.shape(input), node.strides(input), shape);
    const bool repeats = stride_along_rows(shape, order, strides) == 0;
    node.read(input, {order_for_rank(order, node.rank(input)), repeats ? Gaps::Anywhere : Gaps::OutsideRows});
  }
  node.write(0, {order, Gaps::OutsideRows});
}

void emit_rows(PrepareContext& node, const ShortText& name, const Operand& y, const Operand& a, const Operand& b,
               RowKernel kernel) {
  const kernels::LoopNest loops = loops_over({y, a.broadcast_to(y.shape), b.broadcast_to(y.shape)});
  node.emit({name, static_cast<double>(y.size())}, [=, kernel = std::move(kernel)](RunContext& run) {
    const int inner = loops.depth - 1;
    const int64_t length = loops.extent[inner];
    run.threads().parallel_for(y.size(), kCyclesPerElement, [&](int64_t begin, int64_t end, int /*thread*/) {
      while (begin < end) {
        const int64_t column = begin % length;
        const auto start = kernels::reference::row_offsets(loops, begin / length);
        const auto address = [&](const Operand& operand, int index) {
          const int64_t offset = start[index] + (column * loops.stride[index][inner]);
          return run.bytes(operand) + (offset * ir::element_size(operand.dtype));
        };
        const Row row{.count = std::min(length - column, end - begin),
                      .y = address(y, 0),
                      .a = address(a, 1),
                      .b = address(b, 2),
                      .y_stride = loops.stride[0][inner],
                      .a_stride = loops.stride[1][inner],
                      .b_stride = loops.stride[2][inner]};
        fail_on(kernel(row), a.dtype);
        begin += row.count;
      }
    });
  });
}

void emit_rows(PrepareContext& node, RowOp op, const Operand& y, const Operand& a, const Operand& b) {
  const auto function = kernels::reference::row_function(op, a.dtype);
  if (function == nullptr) fail(ErrorCode::Unsupported, "type ", a.dtype, " is not supported here");
  emit_rows(node, short_text("binary_", a.dtype), y, a, b, function);
}

void SameShape::infer_shapes(InferContext& node) const {
  for (int output = 0; output < node.output_count(); ++output) node.set_shape(output, node.shape(0));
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

void PlainBinary::prepare(PrepareContext& node) const {
  emit_rows(node, op_, node.output(0), node.input(0), node.input(1));
}

}  // namespace minirt::runtime
