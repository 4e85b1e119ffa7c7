// Recognizes attention as exporters spell it out.

#include <cmath>

#include "compile/lowering/epilogue.h"
#include "compile/lowering/pattern.h"
#include "compile/program.h"
#include "ops/math/unary.h"
#include "ops/operator.h"

namespace minirt::runtime::lowering {
namespace {

bool runs_along_rows(const Node& softmax) {
  const int64_t axis = softmax.attributes.get_int("axis", softmax.opset < 13 ? 1 : -1);
  const std::optional<Shape>& shape = softmax.input(0)->type.shape;
  return axis == -1 || (shape && axis == shape->rank() - 1);
}

/// Moves a constant factor of `operand` into `scale`.
Value* without_factor(const Rewriter& graph, Value* operand, float& scale) {
  const Affine affine = affine_of(graph, operand);
  const auto product = static_cast<float>(scale * affine.scale);
  if (affine.shift != 0 || !std::isnormal(product)) return operand;
  scale = product;
  return affine.base;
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

}  // namespace minirt::runtime::lowering
