// Finds the layer normalizations that exporters spell out before the opsets that have them.

#include "compile/lowering/pattern.h"

namespace minirt::runtime::lowering {
namespace {

constexpr int kLayerNormOpset = 17;
constexpr int kRmsNormOpset = 23;

Pattern mean_of_last_axis(const Pattern& x) {
  return op("ReduceMean", {x}, [](const Node& mean) {
    const passes::Integers axes = kMeanAxes.read(mean).value_or(passes::Integers{});
    return mean.attributes.get_bool("keepdims", true) && axes.size() == 1 && is_last_axis(axes[0], mean.input(0));
  });
}

bool is_one_for_each_column(const Pattern& parameter, const Pattern& x) {
  const Tensor* constant = Rewriter::constant(parameter.value());
  const std::optional<Shape>& shape = x.value()->type.shape;
  return constant != nullptr && shape && !shape->empty() && constant->shape() == Shape{shape->back()};
}

}  // namespace

// Before: (x - mean(x)) / Sqrt(mean((x - mean(x))^2) + epsilon) * scale    After: LayerNormalization(x, scale)
bool recognize_layer_norm(Rewriter& graph, Node& node) {
  const Pattern x = any(), epsilon = scalar(), scale = any();
  const auto centered = [&] { return shared(x - shared(mean_of_last_axis(x))); };
  const Pattern variance = mean_of_last_axis(square(centered()));
  const Pattern norm = centered() / op("Sqrt", {either(variance + epsilon, variance)}) * scale;
  if (!norm.matches(graph, node) || !is_float(x.value()) || !is_one_for_each_column(scale, x) ||
      graph.exactness().matters_for(node.output())) {
    return false;
  }
  const auto added = static_cast<float>(epsilon.value() != nullptr ? epsilon.number() : 0);
  graph.replace(node, "LayerNormalization", {x.value(), scale.value()}, {{"epsilon", added}});
  node.opset = kLayerNormOpset;
  return true;
}

// Before: x / Sqrt(mean(x^2) + epsilon) * scale    After: RMSNormalization(x, scale)
// A model in 16 bits casts x to float32 and back, which is what the kernel does anyway.
bool recognize_rms_norm(Rewriter& graph, Node& node) {
  const Pattern x = any(), epsilon = scalar(), scale = any();
  const Pattern power = mean_of_last_axis(square(x)) + epsilon;
  const Pattern root = op("Sqrt", {power});
  const Pattern inverse = either(either(scalar(1) / root, op("Reciprocal", {root})), op("Pow", {power, scalar(-0.5)}));
  const Pattern norm = either(x / root, x * inverse);
  if (!(either(op("Cast", {norm}), norm) * scale).matches(graph, node) || !is_float(x.value()) ||
      !is_float(node.output()) || !is_one_for_each_column(scale, x) || graph.exactness().matters_for(node.output())) {
    return false;
  }
  const Node* cast = x.value()->producer();
  const bool is_widened = is_built_in(graph, cast, "Cast") && x.value()->type.dtype == DType::Float32 &&
                          ir::kHalfFloats.contains(cast->input(0)->type.dtype);
  graph.replace(node, "RMSNormalization", {is_widened ? cast->input(0) : x.value(), scale.value()},
                {{"epsilon", static_cast<float>(epsilon.number())}});
  node.opset = kRmsNormOpset;
  return true;
}

// Before: LayerNormalization(x, scale) + bias    After: LayerNormalization(x, scale, bias)
bool fuse_layer_norm_bias(Rewriter& graph, Node& add) {
  const Pattern x = any(), bias = any();
  const Pattern norm = op("LayerNormalization", {x}, [](const Node& node) {
    return node.input(2) == nullptr && node.attributes.get_int("axis", -1) == -1;
  });
  if (!(norm + bias).matches(graph, add) || !is_one_for_each_column(bias, x)) return false;
  graph.absorb(add, norm.node());
  graph.set_input(add, 2, bias.value());
  return true;
}

}  // namespace minirt::runtime::lowering
