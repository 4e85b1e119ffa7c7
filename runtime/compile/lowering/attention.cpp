// Recognizes attention as exporters spell it out.

#include <cmath>

#include "compile/lowering/epilogue.h"
#include "compile/lowering/pattern.h"
#include "compile/precision/precision.h"
#include "compile/program.h"
#include "ops/math/unary.h"
#include "ops/operator.h"
#include "passes/integer_lists.h"
#include "passes/queries.h"

namespace minirt::runtime::lowering {
namespace {

bool runs_along_rows(const Node& softmax) {
  return is_last_axis(softmax.attributes.get_int("axis", softmax.opset < 13 ? 1 : -1), softmax.input(0));
}

/// Moves a constant factor of `operand` into `scale`.
Value* without_factor(const Rewriter& graph, Value* operand, float& scale) {
  const Affine affine = affine_of(graph, operand);
  const auto product = static_cast<float>(scale * affine.scale);
  if (affine.shift != 0 || !std::isnormal(product)) return operand;
  if (precision::may_round(affine.base) != precision::may_round(operand)) return operand;
  scale = product;
  return affine.base;
}

/// A tensor [batch, heads, length, width], each of whose heads is repeated.
struct RepeatedHeads {
  Value* distinct = nullptr;
  int64_t repeats = 0;
};

bool is_dimension(const passes::Element& element, const Value* tensor, int axis) {
  return (element.source == tensor && element.axis == axis) ||
         (element.number > 0 && element.number == (*tensor->type.shape)[axis]);
}

/// Reshape(Expand(Unsqueeze(x, 2), [batch, heads, repeats, length, width]), [batch, heads * repeats, length, width]).
RepeatedHeads repeated_heads(const Rewriter& graph, const Value* value) {
  const Pattern x = any();
  const Pattern spread = shared(op("Expand", {shared(op("Unsqueeze", {x}))}));
  const Node* reshape = Rewriter::producer(value, "Reshape");
  if (reshape == nullptr || !op("Reshape", {spread}).matches(graph, *reshape) || passes::rank_of(x.value()) != 4 ||
      passes::sorted_axes(passes::kAxes.read(*spread.node().input(0)->producer()), 5) != passes::Integers{2}) {
    return {};
  }
  const passes::Elements wide = passes::trace_elements(spread.node().input(1)).value_or(passes::Elements{});
  const passes::Elements merged = passes::trace_elements(reshape->input(1)).value_or(passes::Elements{});
  const int64_t heads = (*x.value()->type.shape)[1];
  constexpr int64_t kMostHeads = 1 << 16;
  if (wide.size() != 5 || merged.size() != 4 || heads < 1 || heads > kMostHeads) return {};
  const int64_t repeats = wide[2].number.value_or(0);
  if (repeats < 2 || repeats > kMostHeads || merged[1].number != heads * repeats) return {};
  const bool copies_batch = merged[0].number == 0 && !reshape->attributes.get_bool("allowzero", false);
  for (int axis = 0; axis < 4; ++axis) {
    const passes::Element& length = wide[axis < 2 ? axis : axis + 1];
    const bool is_kept = axis == 1 || (axis == 0 && copies_batch) || merged[axis].number == -1 ||
                         is_dimension(merged[axis], x.value(), axis);
    if (!is_kept || (length.number != 1 && !is_dimension(length, x.value(), axis))) return {};
  }
  return {x.value(), repeats};
}

}  // namespace

// Before: MatMul(Softmax(MatMulFused(q * s, k * s, _, mask)), v)    After: FusedAttention(q, k, v, mask, scale = s * s)
bool fuse_attention(Rewriter& graph, Node& node) {
  const Pattern shares = op("Softmax", {any()}, runs_along_rows);
  // PyTorch zeroes the rows in which every key is masked.
  const Pattern guarded = op("Where", {op("IsNaN", {shares}), scalar(0), shares});
  if (!op("MatMul", {either(guarded, shares)}).matches(graph, node) || graph.exactness().matters_for(node.output())) {
    return false;
  }
  const std::optional<Product> scores = Product::of(graph, Rewriter::sole_producer(shares.node().input(0)));
  if (!scores || scores->op_type != "MatMul" || (scores->bias != nullptr && scores->residual != nullptr) ||
      scores->has_activation() || scores->epilogue.after_residual.op != kernels::UnaryOp::Identity) {
    return false;
  }

  float scale = scores->attributes.get_float("alpha", 1);
  std::vector<Value*> inputs{without_factor(graph, scores->a, scale), without_factor(graph, scores->b, scale),
                             node.input(1)};
  if (Value* mask = scores->bias != nullptr ? scores->bias : scores->residual) inputs.push_back(mask);
  Attributes attributes{{"scale", scale}, {kOperationAttribute, "Attention"}};
  // A threshold of 0 changes no share but NaN.
  if (guarded.value() != nullptr) write_unary(attributes, {kernels::UnaryOp::ThresholdedRelu});
  graph.replace(node, "FusedAttention", std::move(inputs), std::move(attributes), kPrivateDomain);
  return true;
}

// Before: FusedAttention(q, Transpose(k repeated), v repeated)    After: FusedAttention(q, Transpose(k), v, repeats)
bool fuse_repeated_heads(Rewriter& graph, Node& attention) {
  const Node* transpose = Rewriter::producer(attention.input(1), "Transpose");
  if (attention.attributes.has("repeats") || !is_built_in(graph, transpose, "Transpose") ||
      passes::permutation_of(*transpose, 4) != passes::Integers{0, 1, 3, 2}) {
    return false;
  }
  const RepeatedHeads keys = repeated_heads(graph, transpose->input(0));
  const RepeatedHeads values = repeated_heads(graph, attention.input(2));
  if (keys.repeats == 0 || keys.repeats != values.repeats) return false;
  std::vector<Value*> inputs = attention.inputs();
  inputs[1] = graph.add("Transpose", {keys.distinct}, transpose->attributes);
  inputs[2] = values.distinct;
  Attributes attributes = attention.attributes;
  attributes.set({"repeats", keys.repeats});
  graph.replace(attention, "FusedAttention", std::move(inputs), std::move(attributes), kPrivateDomain);
  return true;
}

}  // namespace minirt::runtime::lowering
