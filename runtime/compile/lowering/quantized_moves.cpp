// Lets the operators that only move or pick elements work on the bytes themselves.

#include <algorithm>

#include "compile/lowering/quantized.h"
#include "ops/quantization/coding.h"
#include "ops/registry.h"

namespace minirt::runtime::lowering {
namespace {

bool picks_nearest(const Node& resize) {
  return resize.opset >= 11 && resize.attributes.get_string("mode", "nearest") == "nearest" &&
         resize.attributes.get_string("coordinate_transformation_mode", "") != "tf_crop_and_resize";
}

bool pads_with_zero(const Node& pad) {
  const Tensor* filler = Rewriter::constant(pad.input(2));
  return pad.opset >= 11 &&
         (pad.input(2) == nullptr || (filler != nullptr && filler->size() == 1 && filler->to_double() == 0));
}

/// Whether each element of the results is an element of the first input, or the padding of pads_with_zero().
bool keeps_elements(const Node& node) {
  if (node.is("MaxPool")) return node.output(1) == nullptr;
  if (node.is("Resize")) return picks_nearest(node);
  return !node.is("Pad") || pads_with_zero(node);
}

/// Where a Transpose puts an axis.
int64_t transposed_axis(const Node& transpose, int axis, int rank) {
  const std::vector<int64_t> order = transpose.attributes.get_ints("perm");
  return order.empty() ? rank - 1 - axis : std::ranges::find(order, axis) - order.begin();
}

}  // namespace

// Before: Reshape(DequantizeLinear(x))    After: DequantizeLinear(Reshape(x)); and so for every operator like it
bool delay_dequantization(Rewriter& graph, Node& node) {
  const std::optional<Quantized> x = dequantized_from(graph, node.input(0));
  if (!x || !is_built_in(graph, &node, node.op_type) || !keeps_elements(node)) return false;
  if (node.is("Shape") || node.is("Size")) {
    graph.set_input(node, 0, x->values);
    return true;
  }
  if ((x->axis && !node.is("Transpose")) || !node.is_used()) return false;
  Attributes along;
  if (x->axis) along.set({"axis", transposed_axis(node, *x->axis, shape_of(x->values)->rank())});

  std::vector<Value*> inputs = node.inputs();
  inputs[0] = x->values;
  if (node.is("Pad") && inputs.size() < 3) inputs.resize(3);
  if (node.is("Pad")) inputs[2] = explicit_zero_point(graph, *x);
  const std::size_t outputs = node.is("MaxPool") ? 1 : node.outputs().size();
  Node& moved = graph.add_node(node.op_type, std::move(inputs), node.attributes, outputs);
  moved.name = node.display_name();
  for (std::size_t index = 0; index < outputs; ++index) {
    if (node.output(index) == nullptr) continue;
    graph.forward(*node.output(index),
                  *graph.add("DequantizeLinear", {moved.output(index), x->scale, x->zero_point}, along));
  }
  return true;
}

// Before: QuantizeLinear(Concat(DequantizeLinear(a), b))
// After:  Concat(QuantizeLinear(DequantizeLinear(a)), QuantizeLinear(b))
bool quantize_before_concat(Rewriter& graph, Node& quantize) {
  const Node* concat = Rewriter::sole_producer(quantize.input(0));
  if (!is_built_in(graph, concat, "Concat") || !result_of_quantize(graph, quantize)) return false;
  std::vector<Value*> parts;
  for (Value* part : concat->inputs()) {
    parts.push_back(graph.add("QuantizeLinear", {part, quantize.input(1), quantize.input(2)}, quantize.attributes));
  }
  const std::string name = concat->display_name();
  graph.replace(quantize, "Concat", std::move(parts), concat->attributes);
  quantize.name = name;
  return true;
}

// Before: MaxPool(bytes)    Resize(bytes, mode = nearest)    After: QuantizedMaxPool(bytes)    QuantizedResize(bytes)
bool sample_bytes(Rewriter& graph, Node& node) {
  if (!is_built_in(graph, &node, node.op_type) || node.input(0) == nullptr || node.outputs().size() != 1) return false;
  if (!kByteTypes.contains(node.input(0)->type.dtype) || !keeps_elements(node) || node.inputs().size() > 4)
    return false;
  Attributes attributes = node.attributes;
  attributes.erase("channels_last");
  const std::string op_type = "Quantized" + node.op_type;
  // A reduced build for a model that is not quantized lacks these.
  if (Registry::find(kPrivateDomain, op_type, 1) == nullptr) return false;
  replace_by_private(graph, node, node, op_type, node.inputs(), std::move(attributes), op_type);
  return true;
}

}  // namespace minirt::runtime::lowering
