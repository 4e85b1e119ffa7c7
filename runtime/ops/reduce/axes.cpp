#include "ops/reduce/axes.h"

#include <algorithm>
#include <limits>

namespace minirt::runtime {

Shape reduced_shape(const Shape& shape, const Dims& axes, bool keep_axes) {
  Shape result;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!axes.contains(axis)) {
      result.push_back(shape[axis]);
    } else if (keep_axes) {
      result.push_back(1);
    }
  }
  return result;
}

AxisOrder reduced_order(const AxisOrder& order, const Dims& axes, bool keep_axes) {
  if (keep_axes) return order;
  AxisOrder result;
  for (const int64_t axis : order) {
    if (axes.contains(axis)) continue;
    result.push_back(axis - std::count_if(axes.begin(), axes.end(), [&](int64_t dropped) { return dropped < axis; }));
  }
  return result;
}

InlineVector<kernels::AxisSplit> reduction_steps(const Shape& shape, const AxisOrder& order, const Dims& axes) {
  InlineVector<kernels::AxisSplit> steps;
  int64_t outer = 1;
  bool in_run = false;
  for (int position = 0; position < order.rank(); ++position) {
    const int64_t length = shape[order[position]];
    if (length == 1) continue;
    const bool is_reduced = axes.contains(order[position]);
    if (is_reduced) {
      if (!in_run) steps.push_back({.outer = outer});
      steps.back().length *= length;
      steps.back().inner = ir::element_count(shape.permuted(order).slice(position + 1));
    } else {
      outer *= length;
    }
    in_run = is_reduced;
  }
  return steps;
}

kernels::AxisSplit split_along(const Operand& x, const Dims& axes) {
  const auto steps = reduction_steps(x.shape, memory_order(x.shape, x.strides), axes);
  return steps.empty() ? kernels::AxisSplit{.inner = x.size()} : steps.front();
}

Term reduce(Expansion& node, std::string_view op_type, Term x, const Dims& axes, bool keep_axes) {
  return axes.empty() ? x : node.apply(op_type, {x, node.ints(axes)}, {{"keepdims", keep_axes}});
}

Term widen(Expansion& node, Term x) {
  return ir::kHalfFloats.contains(node.dtype_of(x)) ? node.cast(x, DType::Float32) : x;
}

Term log_of_sum(Expansion& node, Term powers, const Dims& axes, bool keep_axes) {
  const auto sum = [&](Term x) { return reduce(node, "ReduceSum", x, axes, keep_axes); };
  const Term one = node.scalar(1, powers);
  const Term ones = node.apply("Floor", {node.apply("Min", {powers, one})});
  const Term fractions = node.apply("Sub", {powers, ones});
  return node.apply("Log1p", {node.apply("Add", {node.apply("Sub", {sum(ones), one}), sum(fractions)})});
}

Term safe_scale(Expansion& node, Term x, const Dims& axes) {
  const auto clip = [&](Term term, double least, double most) {
    return node.apply("Clip", {term, node.scalar(least, x), node.scalar(most, x)});
  };
  const Term peak = clip(reduce(node, "ReduceMax", node.apply("Abs", {x}), axes), 0, largest_finite(node.dtype_of(x)));
  const Term positive = one_for_zero(node, peak);
  // The lower bound is one that a GPU's float16 still holds.
  return node.apply("Div", {positive, clip(positive, 0x1p-12, 0x1p30)});
}

Term one_for_zero(Expansion& node, Term sizes) {
  return node.apply("Add", {sizes, node.apply("Sub", {node.scalar(1, sizes), node.apply("Sign", {sizes})})});
}

double largest_finite(DType dtype) {
  return dtype == DType::Float64 ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
}

float read_exponent(const Attributes& attributes) {
  const float p = attributes.get_float("p", 2);
  require(p > 0, "p must be positive, but is ", p);
  return p;
}

Term absolute_power(Expansion& node, Term x, double p) {
  if (p == 2) return node.apply("Mul", {x, x});
  const Term size = node.apply("Abs", {x});
  return p == 1 ? size : node.apply("Pow", {size, node.scalar(p, x)});
}

Term root(Expansion& node, Term x, double p) {
  if (p == 2) return node.apply("Sqrt", {x});
  return p == 1 ? x : node.apply("Pow", {x, node.scalar(1 / p, x)});
}

}  // namespace minirt::runtime
