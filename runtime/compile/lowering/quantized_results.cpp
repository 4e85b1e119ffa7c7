// Removes a QuantizeLinear by having what comes before it give bytes.

#include <algorithm>
#include <unordered_map>

#include "compile/lowering/quantized.h"
#include "ops/math/unary.h"
#include "ops/quantization/integer_product.h"

namespace minirt::runtime::lowering {
namespace {

using kernels::UnaryOp;

bool is_clamp(const kernels::Unary& function) {
  return function.op == UnaryOp::Identity || function.op == UnaryOp::Relu || function.op == UnaryOp::Clip;
}

/// A QuantizeLinear, and the clamp before it if there is one that nothing else reads.
struct ByteResult {
  Node& quantize;
  Quantized y;
  /// What goes into them.
  Value* real;
  kernels::Unary clamp;
  /// For profiles: "+Relu".
  std::string suffix;

  bool clamps() const { return clamp.op != UnaryOp::Identity; }
};

bool requantize_product(Rewriter& graph, const ByteResult& result, const Node& product) {
  if (result.clamps() || product.attributes.has("after_residual_op")) return false;
  if (!is_clamp(read_unary(product.attributes, "activation_"))) return false;
  std::vector<Value*> inputs = product.inputs();
  inputs.resize(kFusedSignature.bias + 1);
  inputs[kFusedSignature.y.scale] = result.y.scale;
  inputs[kFusedSignature.y.zero_point] = explicit_zero_point(graph, result.y);
  replace_by_private(graph, result.quantize, product, product.op_type, std::move(inputs), product.attributes,
                     operation_of(product));
  return true;
}

bool requantize_arithmetic(Rewriter& graph, const ByteResult& result, const Node& node) {
  const std::optional<Quantized> a = uniformly_dequantized_from(graph, node.input(0));
  const std::optional<Quantized> b = uniformly_dequantized_from(graph, node.input(1));
  if (!a || !b) return false;
  Attributes attributes;
  if (result.clamps()) write_unary(attributes, result.clamp, "activation_");
  const std::string op_type = "Quantized" + node.op_type;
  replace_by_private(graph, result.quantize, node, op_type,
                     {a->values, b->values, a->scale, a->zero_point, b->scale, b->zero_point, result.y.scale,
                      explicit_zero_point(graph, result.y)},
                     std::move(attributes), op_type + result.suffix);
  return true;
}

/// `own_inputs` of the node's come before the codings.
bool requantize_sampling(Rewriter& graph, const ByteResult& result, const Node& node, std::size_t own_inputs) {
  const std::optional<Quantized> x = uniformly_dequantized_from(graph, node.input(0));
  const Shape* shape = x ? shape_of(x->values) : nullptr;
  if (result.clamps() || shape == nullptr || shape->rank() < 3 || shape->rank() > 5) return false;
  std::vector<Value*> inputs = node.inputs();
  inputs.resize(own_inputs);
  inputs[0] = x->values;
  inputs.insert(inputs.end(), {x->scale, x->zero_point, result.y.scale, explicit_zero_point(graph, result.y)});
  Attributes attributes = node.attributes;
  attributes.erase("channels_last");
  const std::string op_type = "Quantized" + node.op_type;
  replace_by_private(graph, result.quantize, node, op_type, std::move(inputs), std::move(attributes), op_type);
  return true;
}

/// For bytes that are dequantized only to be quantized alike again, perhaps after a clamp.
bool keep_bytes(Rewriter& graph, const ByteResult& result, const Quantized& x) {
  if (!result.clamps()) return graph.bypass(result.quantize, x.values);
  const Node* source = Rewriter::sole_producer(result.real) != nullptr ? Rewriter::sole_producer(x.values) : nullptr;
  if (source == nullptr || source->attributes.has("activation_op")) return false;
  if (!is_integer_product(source) && !is_private(*source, "QuantizedAdd")) return false;
  // The clamp's bounds will be read in the coding that the bytes were written in.
  if (!have_same_coding(
          x, {x.values, source->input(kFusedSignature.y.scale), source->input(kFusedSignature.y.zero_point)})) {
    return false;
  }
  Attributes attributes = source->attributes;
  write_unary(attributes, result.clamp, "activation_");
  replace_by_private(graph, result.quantize, *source, source->op_type, source->inputs(), std::move(attributes),
                     operation_of(*source) + result.suffix);
  return true;
}

/// What `like` gives for other, constant inputs.
Value* computed(Rewriter& graph, const Node& like, std::vector<Value*> inputs) {
  constexpr std::size_t kMostBytes = 1 << 16;
  Node& node = graph.add_node(like.op_type, std::move(inputs), like.attributes, 1, like.domain);
  const std::optional<std::vector<Tensor>> results = graph.semantics().evaluate(node, kMostBytes);
  if (!results) return node.output();
  graph.release(node);
  return graph.add_constant(results->front(), "table");
}

/// The nodes that compute a value from the elements of a single 8-bit tensor, each on its own.
class FunctionOfBytes {
 public:
  FunctionOfBytes(const Rewriter& graph, Value* result) : graph_(graph), is_found_(trace(result)) {}

  /// Null if the value is no such function.
  Value* argument() const {
    if (!is_found_ || argument_ == nullptr) return nullptr;
    const Shape* shape = shape_of(argument_);
    return constant_rank_ <= (shape != nullptr ? shape->rank() : 0) ? argument_ : nullptr;
  }

  /// The value for a constant `substitute` in the place of the argument.
  Value* apply(Rewriter& graph, Value* substitute) const {
    std::unordered_map<const Value*, Value*> copies{{argument_, substitute}};
    Value* result = nullptr;
    for (const Node* node : nodes_) {
      std::vector<Value*> inputs = node->inputs();
      for (Value*& input : inputs) {
        const Tensor* constant = Rewriter::constant(input);
        if (copies.contains(input)) {
          input = copies[input];
        } else if (constant != nullptr && constant->size() == 1 && constant->rank() > 0) {
          // It broadcasts to the argument, but perhaps not to the substitute.
          input = graph.add_constant(constant->reshaped({}), input->name);
        }
      }
      result = copies[node->output()] = computed(graph, *node, std::move(inputs));
    }
    return result;
  }

  /// For profiles: "Sigmoid+Mul".
  std::string operations() const {
    std::string all;
    for (const Node* node : nodes_) {
      if (node->is("DequantizeLinear") || is_private(*node, "LookUp")) continue;
      all += "+" + operation_of(*node);
    }
    return all;
  }

 private:
  /// Bounds the time that lowering takes.
  static constexpr int kMostVisits = 32;

  bool trace(Value* value) {
    if (value == nullptr || ++visits_ > kMostVisits) return false;
    if (const Tensor* constant = Rewriter::constant(value)) {
      constant_rank_ = std::max(constant_rank_, constant->rank());
      return constant->size() == 1;
    }
    const Node* node = value->producer();
    if (std::ranges::count(nodes_, node) > 0) return true;
    if (kByteTypes.contains(value->type.dtype) && (node == nullptr || !is_private(*node, "LookUp"))) {
      if (argument_ == nullptr) argument_ = value;
      return argument_ == value;
    }
    const std::size_t operands = count_operands(node);
    for (std::size_t input = 0; input < operands; ++input) {
      if (!trace(node->input(input))) return false;
    }
    nodes_.push_back(node);
    return operands > 0;
  }

  /// How many of its first inputs a node combines element by element; 0 if it does anything else.
  std::size_t count_operands(const Node* node) const {
    if (node == nullptr) return 0;
    if (is_private(*node, "LookUp") || uniformly_dequantized_from(graph_, node->output())) return 1;
    // Only the slope of a PRelu broadcasts.
    if (node->is("PRelu") && Rewriter::constant(node->input(0)) != nullptr) return 0;
    for (const char* op_type : {"Add", "Sub", "Mul", "Div", "Min", "Max", "Pow", "PRelu"}) {
      if (is_built_in(graph_, node, op_type)) return node->inputs().size();
    }
    return unary_of(graph_, node) ? 1 : 0;
  }

  const Rewriter& graph_;
  Value* argument_ = nullptr;
  /// Each after those that it reads.
  std::vector<const Node*> nodes_;
  int constant_rank_ = 0;
  int visits_ = 0;
  bool is_found_;
};

}  // namespace

// Before: QuantizeLinear(Relu(DequantizeLinear(a) + DequantizeLinear(b)))    QuantizeLinear(QuantizedConv(x, w, ...))
// After:  QuantizedAdd(a, b, ..., activation = Relu)                         QuantizedConv(x, w, ..., coding)
bool fuse_quantization(Rewriter& graph, Node& quantize) {
  const std::optional<Quantized> y = result_of_quantize(graph, quantize);
  if (!y) return false;
  ByteResult result{quantize, *y, quantize.input(0)};
  const Node* last = Rewriter::sole_producer(result.real);
  if (const std::optional<kernels::Unary> function = unary_of(graph, last); function && is_clamp(*function)) {
    result.real = last->input(0);
    result.clamp = *function;
    result.suffix = "+" + operation_of(*last);
  }
  if (const std::optional<Quantized> x = uniformly_dequantized_from(graph, result.real)) {
    return have_same_coding(*x, *y) && keep_bytes(graph, result, *x);
  }

  const Node* node = Rewriter::sole_producer(result.real);
  const auto is = [&](std::string_view op_type) { return is_built_in(graph, node, op_type); };
  if (is_integer_product(node)) return requantize_product(graph, result, *node);
  if (is("AveragePool") || is("GlobalAveragePool")) return requantize_sampling(graph, result, *node, 1);
  if (is("Resize")) return node->opset >= 11 && requantize_sampling(graph, result, *node, 4);
  // A table is faster where one serves.
  return (is("Add") || is("Sub") || is("Mul")) && FunctionOfBytes(graph, quantize.input(0)).argument() == nullptr &&
         requantize_arithmetic(graph, result, *node);
}

// Before: QuantizeLinear(Tanh(DequantizeLinear(x)))
// After:  LookUp(x, QuantizeLinear(Tanh(DequantizeLinear(every byte))))
bool tabulate(Rewriter& graph, Node& quantize) {
  if (!result_of_quantize(graph, quantize)) return false;
  const FunctionOfBytes function(graph, quantize.input(0));
  Value* x = function.argument();
  if (x == nullptr) return false;
  Value* reals = function.apply(graph, graph.add_constant(every_byte(x->type.dtype), "bytes"));
  Value* table = computed(graph, quantize, {reals, quantize.input(1), quantize.input(2)});
  replace_by_private(graph, quantize, *quantize.input(0)->producer(), "LookUp", {x, table}, {},
                     "LookUp" + function.operations());
  return true;
}

}  // namespace minirt::runtime::lowering
