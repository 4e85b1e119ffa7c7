// The rules for 8-bit tensors work on float32. This brings a model whose scales are float16 to them.
#include <algorithm>

#include "compile/lowering/quantized.h"
#include "passes/queries.h"

namespace minirt::runtime::lowering {
namespace {

/// A quantizer leaves at most a layer, its bias and its activation between a DequantizeLinear and a QuantizeLinear.
constexpr int kLongestRegion = 3;

bool is_half(const Value* value) { return ir::kHalfFloats.contains(passes::dtype_of(value)); }

/// Whether the value is made of nothing but constants and dequantized tensors, by nodes that nothing else reads.
bool can_widen(const Rewriter& graph, const Value* value, int depth) {
  if (!is_half(value) || Rewriter::constant(value) != nullptr) return true;
  if (is_built_in(graph, value->producer(), "DequantizeLinear")) {
    return Rewriter::constant(value->producer()->input(1)) != nullptr;
  }
  const Node* node = Rewriter::sole_producer(value);
  // A copy gets the QuantizeLinear's opset, which may lack a norm that has been recognized.
  if (depth == 0 || node == nullptr || node->opset > graph.opset()) return false;
  return node->outputs().size() == 1 && is_built_in(graph, node, node->op_type) && node->subgraphs().empty() &&
         is_half(node->input(0)) && !node->attributes.has("dtype") &&
         !passes::lists("Cast CastLike BitCast", node->op_type) &&
         std::ranges::all_of(node->inputs(), [&](const Value* input) { return can_widen(graph, input, depth - 1); });
}

Value* widen(Rewriter& graph, Value* value) {
  if (!is_half(value)) return value;
  if (const Tensor* constant = Rewriter::constant(value)) {
    return graph.add_constant(Tensor::from_doubles(DType::Float32, constant->shape(), constant->to_doubles()),
                              value->name);
  }
  const Node& node = *value->producer();
  std::vector<Value*> inputs = node.inputs();
  for (Value*& input : inputs) input = widen(graph, input);
  Attributes attributes = node.attributes;
  attributes.erase("output_dtype");
  Value* wide = graph.add(node.op_type, std::move(inputs), std::move(attributes));
  wide->producer()->name = node.display_name();
  return wide;
}

}  // namespace

// Before: QuantizeLinear(Conv(DequantizeLinear(x), ...)) in float16    After: the same in float32
bool widen_quantized_region(Rewriter& graph, Node& quantize) {
  if (!is_built_in(graph, &quantize, "QuantizeLinear") || !is_half(quantize.input(0)) ||
      Rewriter::constant(quantize.input(0)) != nullptr || Rewriter::constant(quantize.input(1)) == nullptr ||
      quantize.attributes.get_int("precision", 0) != 0 || !can_widen(graph, quantize.input(0), kLongestRegion)) {
    return false;
  }
  for (const int input : {0, 1}) graph.set_input(quantize, input, widen(graph, quantize.input(input)));
  return true;
}

}  // namespace minirt::runtime::lowering
