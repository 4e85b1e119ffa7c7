// Finds the layer normalization that exporters spell out before opset 17.

#include "compile/lowering/rules.h"

namespace minirt::runtime::lowering {
namespace {

constexpr int kLayerNormOpset = 17;

/// The input of the node that computes `value`, if that is a mean over the last axis which keeps it.
Value* last_axis_mean_of(const Value* value) {
  const Node* mean = Rewriter::producer(value, "ReduceMean");
  if (mean == nullptr || !mean->attributes.get_bool("keepdims", true)) return nullptr;
  const Tensor* listed = Rewriter::constant(mean->input(1));
  const std::vector<int64_t> axes = listed != nullptr ? listed->to_integers() : mean->attributes.get_ints("axes");
  const std::optional<Shape>& shape = mean->input(0)->type.shape;
  return axes.size() == 1 && (axes[0] == -1 || (shape && axes[0] == shape->rank() - 1)) ? mean->input(0) : nullptr;
}

/// x, if `value` is x - mean(x).
Value* centered(const Rewriter& graph, const Value* value) {
  const Node* difference = value != nullptr ? value->producer() : nullptr;
  if (!is_built_in(graph, difference, "Sub")) return nullptr;
  return last_axis_mean_of(difference->input(1)) == difference->input(0) ? difference->input(0) : nullptr;
}

/// x, if `value` is x * x.
Value* squared(const Rewriter& graph, const Value* value) {
  const Node* node = Rewriter::sole_producer(value);
  const bool is_square = (is_built_in(graph, node, "Pow") && scalar_for(node->input(1), node->input(0)) == 2) ||
                         (is_built_in(graph, node, "Mul") && node->input(0) == node->input(1));
  return is_square ? node->input(0) : nullptr;
}

struct Normalized {
  Value* x = nullptr;
  float epsilon = 0;
};

/// If `value` is (x - mean(x)) / sqrt(variance(x) + epsilon).
std::optional<Normalized> normalized(const Rewriter& graph, const Value* value) {
  const Node* quotient = Rewriter::sole_producer(value);
  if (!is_built_in(graph, quotient, "Div")) return std::nullopt;
  Value* x = centered(graph, quotient->input(0));
  const Node* root = Rewriter::sole_producer(quotient->input(1), "Sqrt");
  if (!is_float(x) || root == nullptr) return std::nullopt;
  const Affine variance = affine_of(graph, root->input(0));
  if (variance.scale != 1 || centered(graph, squared(graph, last_axis_mean_of(variance.base))) != x)
    return std::nullopt;
  return Normalized{x, static_cast<float>(variance.shift)};
}

bool is_one_for_each_column(const Value* value, const Value* x) {
  const Tensor* constant = Rewriter::constant(value);
  const std::optional<Shape>& shape = x->type.shape;
  return constant != nullptr && shape && !shape->empty() && constant->shape() == Shape{shape->back()};
}

}  // namespace

// Before: (x - mean(x)) / Sqrt(mean((x - mean(x))^2) + epsilon) * scale    LayerNormalization(x, scale) + bias
// After:  LayerNormalization(x, scale)                                      LayerNormalization(x, scale, bias)
bool recognize_layer_norm(Rewriter& graph, Node& node) {
  for (const int side : {0, 1}) {
    Value* parameter = node.input(1 - side);
    const Node* norm = Rewriter::sole_producer(node.input(side), "LayerNormalization");
    if (is_built_in(graph, &node, "Add") && norm != nullptr && norm->input(2) == nullptr &&
        norm->outputs().size() == 1 && norm->attributes.get_int("axis", -1) == -1 &&
        is_one_for_each_column(parameter, norm->input(0))) {
      graph.absorb(node, *norm);
      graph.set_input(node, 2, parameter);
      return true;
    }
    const auto found = is_built_in(graph, &node, "Mul") ? normalized(graph, node.input(side)) : std::nullopt;
    if (found && is_one_for_each_column(parameter, found->x)) {
      graph.replace(node, "LayerNormalization", {found->x, parameter}, {{"epsilon", found->epsilon}});
      node.opset = kLayerNormOpset;
      return true;
    }
  }
  return false;
}

}  // namespace minirt::runtime::lowering
