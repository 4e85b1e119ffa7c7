#include "compile/lowering/quantized.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compile/program.h"
#include "ops/quantization/coding.h"

namespace minirt::runtime::lowering {
namespace {

/// For a QuantizeLinear or a DequantizeLinear, between `bytes` and `reals`.
std::optional<Quantized> coding_of(const Node& node, Value* bytes, const Value* reals) {
  if (bytes == nullptr || reals == nullptr || !kByteTypes.contains(bytes->type.dtype)) return std::nullopt;
  const Tensor* scale = Rewriter::constant(node.input(1));
  const Tensor* zero_point = Rewriter::constant(node.input(2));
  if (reals->type.dtype != DType::Float32 || scale == nullptr || scale->dtype() != DType::Float32) return std::nullopt;
  if (node.input(2) != nullptr && (zero_point == nullptr || zero_point->size() != scale->size())) return std::nullopt;
  if (node.attributes.get_int("block_size", 0) != 0 || node.attributes.get_int("precision", 0) > 1) return std::nullopt;
  if (!std::ranges::all_of(scale->values<float>(), [](float step) { return step > 0 && std::isfinite(step); })) {
    return std::nullopt;
  }
  Quantized tensor{bytes, node.input(1), node.input(2)};
  if (scale->size() == 1) return tensor;
  const Shape* shape = shape_of(bytes);
  if (shape == nullptr || scale->rank() != 1) return std::nullopt;
  tensor.axis = ir::normalize_axis(node.attributes.get_int("axis", 1), shape->rank());
  return tensor;
}

}  // namespace

std::optional<Quantized> dequantized_from(const Rewriter& graph, const Value* value) {
  const Node* node = Rewriter::producer(value, "DequantizeLinear");
  return is_built_in(graph, node, "DequantizeLinear") ? coding_of(*node, node->input(0), value) : std::nullopt;
}

std::optional<Quantized> uniformly_dequantized_from(const Rewriter& graph, const Value* value) {
  const std::optional<Quantized> tensor = dequantized_from(graph, value);
  return tensor && !tensor->axis ? tensor : std::nullopt;
}

std::optional<Quantized> result_of_quantize(const Rewriter& graph, const Node& node) {
  if (!is_built_in(graph, &node, "QuantizeLinear")) return std::nullopt;
  const std::optional<Quantized> tensor = coding_of(node, node.output(), node.input(0));
  return tensor && !tensor->axis ? tensor : std::nullopt;
}

Value* explicit_zero_point(Rewriter& graph, const Quantized& tensor) {
  if (tensor.zero_point != nullptr) return tensor.zero_point;
  return graph.add_constant(Tensor::scalar(tensor.values->type.dtype, 0), "zero_point");
}

bool have_same_coding(const Quantized& a, const Quantized& b) {
  const auto number = [](const Value* value) { return value != nullptr ? Rewriter::constant(value)->to_double() : 0; };
  return a.values->type.dtype == b.values->type.dtype && number(a.scale) == number(b.scale) &&
         number(a.zero_point) == number(b.zero_point);
}

void replace_by_private(Rewriter& graph, Node& node, const Node& origin, std::string_view op_type,
                        std::vector<Value*> inputs, Attributes attributes, const std::string& operation) {
  std::string name = origin.display_name();
  while (inputs.back() == nullptr) inputs.pop_back();
  attributes.set({kOperationAttribute, operation});
  graph.replace(node, std::string(op_type), std::move(inputs), std::move(attributes), kPrivateDomain);
  node.name = std::move(name);
}

bool is_integer_product(const Node* node) {
  return node != nullptr && (is_private(*node, "QuantizedConv") || is_private(*node, "QuantizedGemm") ||
                             is_private(*node, "QuantizedMatMul"));
}

}  // namespace minirt::runtime::lowering
