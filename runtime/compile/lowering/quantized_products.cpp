// Turns products of dequantized tensors into integer ones with float results, and fuses what follows them.

#include <limits>

#include "compile/lowering/epilogue.h"
#include "compile/lowering/quantized.h"
#include "ops/math/unary.h"
#include "ops/quantization/integer_product.h"

namespace minirt::runtime::lowering {
namespace {

constexpr ProductSignature kInputs = kFusedSignature;

/// Up to this many products of two centred bytes always fit an int32.
constexpr int64_t kMostExactDepth = std::numeric_limits<std::int32_t>::max() / (255 * 255);

/// How the second factor of a product lies.
struct WeightAxes {
  int columns;
  int64_t column_count;
  int64_t depth;
};

std::optional<WeightAxes> weight_axes(std::string_view op_type, const Attributes& attributes, const Value* weight) {
  const Shape* shape = shape_of(weight);
  if (shape == nullptr || shape->rank() < 2) return std::nullopt;
  if (op_type.find("Conv") != std::string_view::npos)
    return WeightAxes{0, (*shape)[0], ir::element_count(shape->slice(1))};
  const bool transposed = op_type.ends_with("Gemm") && attributes.get_bool("transB", false);
  const int columns = shape->rank() - (transposed ? 2 : 1);
  return WeightAxes{columns, (*shape)[columns], (*shape)[shape->rank() - (transposed ? 1 : 2)]};
}

Value* as_list(Rewriter& graph, Value* value) {
  const int64_t length = ir::element_count(*shape_of(value));
  if (shape_of(value)->rank() == 1) return value;
  if (const Tensor* constant = Rewriter::constant(value))
    return graph.add_constant(constant->reshaped({length}), value->name);
  return graph.add("Reshape", {value, graph.add_constant(Tensor::int64_list(Dims{length}), "shape")});
}

/// The private form of a ConvInteger or a MatMulInteger, unless its zero points vary along more than the columns.
struct IntegerSums {
  std::string op_type;
  std::vector<Value*> inputs;

  static std::optional<IntegerSums> of(const Rewriter& graph, const Node* node) {
    const bool is_conv = is_built_in(graph, node, "ConvInteger");
    if (!is_conv && !is_built_in(graph, node, "MatMulInteger")) return std::nullopt;
    const auto has_at_most = [](const Value* value, int long_axes) {
      if (value == nullptr) return true;
      const Shape* shape = shape_of(value);
      return shape != nullptr && (shape->rank() <= long_axes || ir::element_count(*shape) == 1);
    };
    if (!has_at_most(node->input(2), 0) || !has_at_most(node->input(3), 1)) return std::nullopt;
    IntegerSums sums{is_conv ? "QuantizedConv" : "QuantizedMatMul", std::vector<Value*>(kInputs.bias + 1)};
    sums.inputs[kInputs.a.values] = node->input(0);
    sums.inputs[kInputs.b.values] = node->input(1);
    sums.inputs[kInputs.a.zero_point] = node->input(2);
    sums.inputs[kInputs.b.zero_point] = node->input(3);
    return sums;
  }
};

/// `node` becomes `product`, with itself fused in.
bool absorb_into(Rewriter& graph, Node& node, const Node& product, std::vector<Value*> inputs, Attributes attributes) {
  replace_by_private(graph, node, product, product.op_type, std::move(inputs), std::move(attributes),
                     ir::text(operation_of(product), "+", operation_of(node)));
  return true;
}

const Node* sole_real_product(const Value* value) {
  const Node* product = Rewriter::sole_producer(value);
  return is_integer_product(product) && is_float(value) && product->input(kInputs.b.scale) != nullptr ? product
                                                                                                      : nullptr;
}

bool fuse_real_bias(Rewriter& graph, Node& add) {
  for (const int side : {0, 1}) {
    const Node* product = sole_real_product(add.input(side));
    if (product == nullptr || product->input(kInputs.bias) != nullptr || product->attributes.has("activation_op"))
      continue;
    if (!runs_along_columns(add.input(1 - side), *product)) continue;
    std::vector<Value*> inputs = product->inputs();
    inputs.resize(kInputs.bias + 1);
    inputs[kInputs.bias] = as_list(graph, add.input(1 - side));
    return absorb_into(graph, add, *product, std::move(inputs), product->attributes);
  }
  return false;
}

bool fuse_real_function(Rewriter& graph, Node& node) {
  const Node* product = sole_real_product(node.input(0));
  const std::optional<kernels::Unary> function = product != nullptr ? unary_of(graph, &node) : std::nullopt;
  if (!function || !suits_epilogue(function->op) || product->attributes.has("after_residual_op")) return false;
  Attributes attributes = product->attributes;
  write_unary(attributes, *function, attributes.has("activation_op") ? "after_residual_" : "activation_");
  return absorb_into(graph, node, *product, product->inputs(), std::move(attributes));
}

bool fuse_integer_requant(Rewriter& graph, Node& requant) {
  const Node* product = Rewriter::sole_producer(requant.input(0));
  std::optional<IntegerSums> sums = IntegerSums::of(graph, product);
  if (!sums) return false;
  Attributes attributes = window_attributes(*product);
  write_unary(attributes, *function_of(graph, requant), "activation_");
  replace_by_private(graph, requant, *product, sums->op_type, std::move(sums->inputs), std::move(attributes),
                     sums->op_type + "+Requant");
  return true;
}

}  // namespace

bool runs_along_columns(const Value* value, const Node& product) {
  const std::optional<WeightAxes> weight = weight_axes(product.op_type, product.attributes, product.input(1));
  const Shape* shape = shape_of(value);
  const Shape* result = shape_of(product.output());
  if (!weight || shape == nullptr || value->type.dtype != DType::Float32 || !ir::is_concrete(*shape)) return false;
  const bool is_conv = product.op_type.find("Conv") != std::string::npos;
  const int rank = is_conv ? shape_of(product.input(1))->rank() : (result != nullptr ? result->rank() : 1);
  const int axis = shape->rank() - (is_conv ? rank - 1 : 1);
  return shape->rank() <= rank && axis >= 0 && (*shape)[axis] == weight->column_count &&
         ir::element_count(*shape) == weight->column_count;
}

Attributes window_attributes(const Node& node) {
  Attributes kept;
  for (const char* name : {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}) {
    if (const ir::Attribute* attribute = node.attributes.find(name)) kept.set(*attribute);
  }
  return kept;
}

// Before: Conv(DequantizeLinear(x), DequantizeLinear(w), bias)    After: QuantizedConv(x, w, ..., bias)
bool multiply_integers(Rewriter& graph, Node& node) {
  const std::optional<Quantized> a = uniformly_dequantized_from(graph, node.input(0));
  const std::optional<Quantized> b = dequantized_from(graph, node.input(1));
  if (!a || !b || !is_built_in(graph, &node, node.op_type)) return false;
  const std::optional<WeightAxes> weight = weight_axes(node.op_type, node.attributes, b->values);
  if (!weight || b->axis.value_or(weight->columns) != weight->columns) return false;
  if (weight->depth == ir::kUnknown || weight->depth > kMostExactDepth) return false;

  Attributes attributes = window_attributes(node);
  Value* bias = node.input(2);
  if (node.is("Gemm")) {
    const Shape* left = shape_of(node.input(0));
    if (node.opset >= 29 && (left == nullptr || left->rank() != 2)) return false;
    if (bias != nullptr && (node.attributes.get_float("beta", 1) != 1 || !runs_along_columns(bias, node))) return false;
    attributes = {{"alpha", node.attributes.get_float("alpha", 1)},
                  {"transA", node.attributes.get_int("transA", 0)},
                  {"transB", node.attributes.get_int("transB", 0)}};
  }
  const std::string op_type = "Quantized" + node.op_type;
  replace_by_private(graph, node, node, op_type,
                     {a->values, b->values, a->scale, a->zero_point, b->scale, b->zero_point, nullptr, nullptr, bias},
                     std::move(attributes), op_type);
  return true;
}

// Before: Cast(ConvInteger(x, w), float32) * scale    After: QuantizedConv(x, w, ..., scale)
bool scale_integer_product(Rewriter& graph, Node& mul) {
  if (!is_built_in(graph, &mul, "Mul")) return false;
  for (const int side : {0, 1}) {
    const Node* cast = Rewriter::sole_producer(mul.input(side));
    if (!is_built_in(graph, cast, "Cast") || mul.input(side)->type.dtype != DType::Float32) continue;
    const Node* product = Rewriter::sole_producer(cast->input(0));
    std::optional<IntegerSums> sums = IntegerSums::of(graph, product);
    Value* scale = mul.input(1 - side);
    const Shape* shape = shape_of(scale);
    if (!sums || shape == nullptr || (shape->rank() > 0 && !runs_along_columns(scale, *product))) continue;
    sums->inputs[kInputs.b.scale] = shape->rank() > 0 ? as_list(graph, scale) : scale;
    replace_by_private(graph, mul, *product, sums->op_type, std::move(sums->inputs), window_attributes(*product),
                       sums->op_type);
    return true;
  }
  return false;
}

// Before: Relu(QuantizedConv(x, w, ...) + bias)                Requant(ConvInteger(x, w))
// After:  QuantizedConv(x, w, ..., bias, activation = Relu)    QuantizedConv(x, w, ..., activation = Requant)
bool extend_integer_product(Rewriter& graph, Node& node) {
  if (is_built_in(graph, &node, "Add")) return fuse_real_bias(graph, node);
  return fuse_real_function(graph, node) || (is_built_in(graph, &node, "Requant") && fuse_integer_requant(graph, node));
}

}  // namespace minirt::runtime::lowering
