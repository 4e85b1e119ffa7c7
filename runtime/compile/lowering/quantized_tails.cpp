// For a device, where each operator costs a launch and a trip through memory: has an integer product take in more of
// what follows it. Every rounding stays where it was.

#include <algorithm>

#include "compile/lowering/epilogue.h"
#include "compile/lowering/quantized.h"
#include "ops/math/unary.h"
#include "ops/quantization/integer_product.h"

namespace minirt::runtime::lowering {
namespace {

/// A product in its private form, with a place for every input of a tail.
class TailedProduct {
 public:
  /// The one that gives `value`, if nothing else reads that.
  static std::optional<TailedProduct> of(const Rewriter& graph, const Value* value) {
    const Node* node = Rewriter::sole_producer(value);
    const bool is_linear = is_built_in(graph, node, "QLinearConv");
    if (!is_linear && !is_integer_product(node)) return std::nullopt;
    TailedProduct product;
    product.node_ = node;
    product.op_type_ = is_linear ? "QuantizedConv" : node->op_type;
    product.attributes = is_linear ? window_attributes(*node) : node->attributes;
    product.inputs = node->inputs();
    product.inputs.resize(kInputsWithTail);
    if (is_linear) std::rotate(product.inputs.begin() + 1, product.inputs.begin() + 3, product.inputs.begin() + 4);
    return product;
  }

  const Node& node() const { return *node_; }
  bool has(int input) const { return inputs[input] != nullptr; }
  bool gives_bytes() const { return has(kFusedSignature.y.scale); }
  /// As opposed to sums, or to floats that its tail has quantized.
  bool gives_floats() const { return !gives_bytes() && has(kFusedSignature.b.scale) && !has(kTailResult.scale); }
  /// Whether it applies a function that would have to come after a slope or a residual.
  bool is_closed() const { return attributes.has("after_residual_op") || attributes.has("tail_op"); }

  /// Whether `addend` may have the product's shape.
  bool may_add(const Value* addend) const {
    const Shape* own = shape_of(node_->output());
    const Shape* other = shape_of(addend);
    return !has(kTailResidual.values) && !is_closed() &&
           (own == nullptr || other == nullptr || ir::may_equal(*own, *other));
  }

  void set(const QuantizedInput& place, const Quantized& tensor) {
    if (place.values != kAbsent) inputs[place.values] = tensor.values;
    inputs[place.scale] = tensor.scale;
    inputs[place.zero_point] = tensor.zero_point;
  }

  /// `last` becomes the product, with itself fused in.
  bool absorb(Rewriter& graph, Node& last) {
    replace_by_private(graph, last, *node_, op_type_, inputs, attributes,
                       ir::text(operation_of(*node_), "+", operation_of(last)));
    return true;
  }

  std::vector<Value*> inputs;
  Attributes attributes;

 private:
  const Node* node_ = nullptr;
  std::string op_type_;
};

bool absorb_table(Rewriter& graph, Node& look_up) {
  std::optional<TailedProduct> product = TailedProduct::of(graph, look_up.input(0));
  if (!product || !product->gives_bytes() || product->has(kTailMap) || product->has(kTailResidual.values)) return false;
  product->inputs[kTailMap] = look_up.input(1);
  return product->absorb(graph, look_up);
}

bool absorb_byte_sum(Rewriter& graph, Node& add) {
  const bool is_private_form = add.domain == kPrivateDomain;
  const Quantized addends[] = {{add.input(0), add.input(is_private_form ? 2 : 1), add.input(is_private_form ? 3 : 2)},
                               {add.input(is_private_form ? 1 : 3), add.input(4), add.input(5)}};
  if (addends[0].scale == nullptr || addends[1].scale == nullptr || add.input(6) == nullptr) return false;
  for (const int side : {0, 1}) {
    std::optional<TailedProduct> product = TailedProduct::of(graph, addends[side].values);
    if (!product || !product->gives_bytes() || !product->may_add(addends[1 - side].values)) continue;
    product->set(kTailOwn, addends[side]);
    product->set(kTailResidual, addends[1 - side]);
    product->set(kTailResult,
                 {nullptr, add.input(6), explicit_zero_point(graph, {add.input(0), nullptr, add.input(7)})});
    if (is_private_form) write_unary(product->attributes, read_unary(add.attributes, "activation_"), kTailPrefix);
    return product->absorb(graph, add);
  }
  return false;
}

bool absorb_slope(Rewriter& graph, Node& prelu) {
  std::optional<TailedProduct> product = TailedProduct::of(graph, prelu.input(0));
  if (!product || !product->gives_floats() || product->is_closed()) return false;
  if (product->has(kTailMap) || product->has(kTailResidual.values) || prelu.opset < 7) return false;
  if (!runs_along_columns(prelu.input(1), product->node()) && !scalar_for(prelu.input(1), prelu.input(0))) return false;
  product->inputs[kTailMap] = prelu.input(1);
  return product->absorb(graph, prelu);
}

bool absorb_real_sum(Rewriter& graph, Node& add) {
  for (const int side : {0, 1}) {
    std::optional<TailedProduct> product = TailedProduct::of(graph, add.input(side));
    Value* addend = add.input(1 - side);
    if (!product || !product->gives_floats() || !product->may_add(addend)) continue;
    product->set(kTailResidual, uniformly_dequantized_from(graph, addend).value_or(Quantized{addend}));
    return product->absorb(graph, add);
  }
  return false;
}

bool absorb_function_or_quantization(Rewriter& graph, Node& node) {
  std::optional<TailedProduct> product = TailedProduct::of(graph, node.input(0));
  if (!product || !product->gives_floats()) return false;
  if (const std::optional<Quantized> y = result_of_quantize(graph, node)) {
    product->set(kTailResult, {nullptr, y->scale, explicit_zero_point(graph, *y)});
    return product->absorb(graph, node);
  }
  const std::optional<kernels::Unary> function = unary_of(graph, &node);
  if (!function || !suits_epilogue(function->op) || product->is_closed()) return false;
  if (!product->has(kTailMap) && !product->has(kTailResidual.values)) return false;
  write_unary(product->attributes, *function, kTailPrefix);
  return product->absorb(graph, node);
}

}  // namespace

// Before: QuantizedConv(x, w, weight scale = x_scale * w_scale)    After: QuantizedConv(x, w, x_scale, w_scale)
bool split_product_scale(Rewriter& graph, Node& product) {
  constexpr ProductSignature kPlaces = kFusedSignature;
  if (!is_integer_product(&product) || product.input(kPlaces.a.scale) != nullptr) return false;
  const Node* mul = Rewriter::producer(product.input(kPlaces.b.scale), "Mul");
  if (!is_built_in(graph, mul, "Mul")) return false;
  for (const int side : {0, 1}) {
    const Shape* shape = shape_of(mul->input(side));
    if (shape == nullptr || shape->rank() > 0) continue;
    Value* of_weights = mul->input(1 - side);
    graph.set_input(product, kPlaces.a.scale, mul->input(side));
    graph.set_input(product, kPlaces.b.scale, of_weights);
    return true;
  }
  return false;
}

// Before: QuantizedAdd(LookUp(QuantizedConv(x, w, ...), table), z, ...)
// After:  QuantizedConv(x, w, ..., table, z, ...)
//
// Before: QuantizeLinear(Relu(PRelu(QuantizedConv(x, w, ...), slope) + DequantizeLinear(z)))
// After:  QuantizedConv(x, w, ..., slope, z, ..., tail = Relu)
bool extend_product_tail(Rewriter& graph, Node& node) {
  if (is_private(node, "LookUp")) return absorb_table(graph, node);
  if (is_private(node, "QuantizedAdd") ||
      (node.domain == kMicrosoftDomain && node.op_type == "QLinearAdd" && !is_overridden(graph, node))) {
    return absorb_byte_sum(graph, node);
  }
  if (is_built_in(graph, &node, "PRelu")) return absorb_slope(graph, node);
  return is_built_in(graph, &node, "Add") ? absorb_real_sum(graph, node) : absorb_function_or_quantization(graph, node);
}

}  // namespace minirt::runtime::lowering
