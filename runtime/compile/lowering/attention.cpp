// Recognizes attention as exporters spell it out.

#include <cmath>

#include "compile/lowering/epilogue.h"
#include "compile/program.h"
#include "ops/math/unary.h"
#include "ops/operator.h"

namespace minirt::runtime::lowering {
namespace {

/// PyTorch zeroes the rows in which every key is masked: Where(IsNaN(p), 0, p). Gives p, if nothing else reads it.
Value* behind_nan_guard(const Rewriter& graph, Value* value) {
  const Node* where = Rewriter::sole_producer(value);
  if (!is_built_in(graph, where, "Where")) return nullptr;
  Value* guarded = where->input(2);
  const Node* test = Rewriter::sole_producer(where->input(0));
  const bool matches = is_built_in(graph, test, "IsNaN") && test->input(0) == guarded &&
                       scalar_for(where->input(1), guarded) == 0.0 && guarded->uses().size() == 2 &&
                       !guarded->is_graph_output() && &guarded->graph() == &value->graph();
  return matches ? guarded : nullptr;
}

bool is_softmax_of_rows(const Rewriter& graph, const Node* node) {
  if (!is_built_in(graph, node, "Softmax")) return false;
  const int64_t axis = node->attributes.get_int("axis", node->opset < 13 ? 1 : -1);
  const std::optional<Shape>& shape = node->input(0)->type.shape;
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
  if (!is_built_in(graph, &node, "MatMul")) return false;
  Value* guarded = behind_nan_guard(graph, node.input(0));
  const Node* softmax = guarded != nullptr ? guarded->producer() : Rewriter::sole_producer(node.input(0));
  if (!is_softmax_of_rows(graph, softmax)) return false;
  const std::optional<Product> scores = Product::of(graph, Rewriter::sole_producer(softmax->input(0)));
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
  if (guarded != nullptr) write_unary(attributes, {kernels::UnaryOp::ThresholdedRelu});
  graph.replace(node, "FusedAttention", std::move(inputs), std::move(attributes), kPrivateDomain);
  return true;
}

}  // namespace minirt::runtime::lowering
