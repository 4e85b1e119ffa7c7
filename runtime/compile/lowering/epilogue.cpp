// Says how a convolution or a matrix product may be computed, and fuses what follows it into its epilogue.

#include "compile/lowering/epilogue.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compile/program.h"
#include "ops/math/unary.h"
#include "passes/queries.h"

namespace minirt::runtime::lowering {
namespace {

using kernels::UnaryOp;

/// Leaves out whatever a file may have put under the names that fused operators read.
Attributes standard_attributes(const Node& node) {
  Attributes kept;
  for (const char* name : {"auto_pad", "dilations", "group", "kernel_shape", "output_padding", "output_shape", "pads",
                           "strides", "alpha", "beta", "transA", "transB"}) {
    const ir::Attribute* attribute = node.attributes.find(name);
    if (attribute != nullptr && !node.is("MatMul")) kept.set(*attribute);
  }
  return kept;
}

/// `node` becomes the product, with itself fused in.
bool fuse(Rewriter& graph, Node& node, Product product) {
  product.operation += "+" + operation_of(node);
  graph.replace(node, product.fused_op_type(), product.fused_inputs(), product.fused_attributes(), kPrivateDomain);
  node.name = product.name;
  return true;
}

std::optional<Product> sole_product(const Rewriter& graph, const Value* value) {
  return Product::of(graph, Rewriter::sole_producer(value));
}

/// Products flush denormals to zero, which would undo the epsilon of Log(x + 1e-40).
bool is_denormal(double number) { return number != 0 && std::abs(number) < std::numeric_limits<float>::min(); }

bool fuse_into_binary(Rewriter& graph, Node& node, const kernels::Unary& activation) {
  const Node* binary = Rewriter::sole_producer(node.input(0));
  using kernels::BinaryOp;
  for (const auto& [op_type, op] : {std::pair{"Add", BinaryOp::Add}, {"Sub", BinaryOp::Sub}, {"Mul", BinaryOp::Mul}}) {
    if (!is_built_in(graph, binary, op_type)) continue;
    const std::string name = binary->display_name();
    Attributes attributes{{"binary", static_cast<int>(op)},
                          {kOperationAttribute, ir::text(op_type, "+", operation_of(node))}};
    write_unary(attributes, activation);
    graph.replace(node, "FusedBinary", binary->inputs(), std::move(attributes), kPrivateDomain);
    node.name = name;
    return true;
  }
  return false;
}

}  // namespace

bool suits_epilogue(UnaryOp op) { return (op != UnaryOp::Identity && op <= UnaryOp::Mish) || op == UnaryOp::Requant; }

std::optional<Product> Product::of(const Rewriter& graph, const Node* node) {
  if (node == nullptr || !is_float(node->output())) return std::nullopt;
  const bool fused = node->domain == kPrivateDomain;
  // Before opset 11, ConvTranspose splits its automatic padding the other way round.
  const bool dated = node->is("ConvTranspose") && node->opset < 11 &&
                     (node->attributes.has("auto_pad") || node->attributes.has("output_shape"));
  for (const std::string op_type : {"Conv", "ConvTranspose", "Gemm", "MatMul"}) {
    if (dated || (fused ? node->op_type != op_type + "Fused" : !is_built_in(graph, node, op_type))) continue;
    Product product{op_type,
                    node->display_name(),
                    operation_of(*node),
                    fused ? node->attributes : standard_attributes(*node),
                    node->input(0),
                    node->input(1),
                    node->input(2),
                    node->input(3)};
    product.epilogue = {read_unary(product.attributes, "activation_"),
                        read_unary(product.attributes, "after_residual_")};
    return product;
  }
  return std::nullopt;
}

std::vector<Value*> Product::fused_inputs() const {
  std::vector<Value*> inputs{a, b, bias, residual};
  while (inputs.back() == nullptr) inputs.pop_back();
  return inputs;
}

ir::Attributes Product::fused_attributes() const {
  Attributes fused = attributes;
  fused.set({kOperationAttribute, operation});
  write_unary(fused, epilogue.activation, "activation_");
  write_unary(fused, epilogue.after_residual, "after_residual_");
  return fused;
}

// Before: Conv(x, w)    After: ConvFused(x, w, allow_winograd = 1)
bool allow_winograd(Rewriter& graph, Node& conv) {
  std::optional<Product> product = Product::of(graph, &conv);
  if (!product || !graph.exactness().admits_noise(conv)) return false;
  product->attributes.set({"allow_winograd", 1});
  graph.replace(conv, product->fused_op_type(), product->fused_inputs(), product->fused_attributes(), kPrivateDomain);
  return true;
}

// Before: Gemm(a, b, c, alpha, beta)    After: Gemm(a, b) * alpha + c * beta, since kernels scale b, and not the sums
bool separate_scale(Rewriter& graph, Node& gemm) {
  const float alpha = gemm.attributes.get_float("alpha", 1);
  if (passes::is_power_of_two(alpha) || !is_built_in(graph, &gemm, "Gemm") || !is_float(gemm.output()) ||
      gemm.opset < 11 || !graph.exactness().matters_for(gemm.output())) {
    return false;
  }
  const auto number = [&](float value) { return graph.add_constant(Tensor::scalar(gemm.output()->type.dtype, value)); };
  Attributes plain = gemm.attributes;
  plain.erase("alpha");
  Value* sums = graph.add("Gemm", {gemm.input(0), gemm.input(1)}, std::move(plain));
  Value* result = graph.add("Mul", {sums, number(alpha)});
  const float beta = gemm.attributes.get_float("beta", 1);
  if (gemm.input(2) != nullptr && beta != 0)
    result = graph.add("Add", {result, graph.add("Mul", {gemm.input(2), number(beta)})});
  return graph.bypass(gemm, result);
}

// Before: MatMul(a, b) * 0.125    After: MatMulFused(a, b, alpha = 0.125)
bool fuse_scale(Rewriter& graph, Node& node) {
  const Affine scaled = affine_of(graph, node);
  std::optional<Product> product = scaled.base != node.output() ? sole_product(graph, scaled.base) : std::nullopt;
  if (!product || product->op_type != "MatMul" || scaled.shift != 0) return false;
  if (product->bias != nullptr || product->residual != nullptr || product->has_activation()) return false;
  const auto alpha = static_cast<float>(product->attributes.get_float("alpha", 1) * scaled.scale);
  // A chain of factors may round even if their product is a power of two.
  const bool rounds_alike = passes::is_power_of_two(scaled.scale) && std::ranges::count(node.inputs(), scaled.base) > 0;
  if (!std::isnormal(alpha) || (!rounds_alike && graph.exactness().matters_for(node.output()))) return false;
  product->attributes.set({"alpha", alpha});
  return fuse(graph, node, *product);
}

// Before: MatMul(a, b) + bias        Conv(x, w) + z
// After:  MatMulFused(a, b, bias)    ConvFused(x, w, _, z)
bool fuse_addend(Rewriter& graph, Node& add) {
  if (!is_built_in(graph, &add, "Add")) return false;
  for (const int side : {0, 1}) {
    std::optional<Product> product = sole_product(graph, add.input(side));
    if (!product || product->residual != nullptr || product->epilogue.after_residual.op != UnaryOp::Identity) continue;
    Value* addend = add.input(1 - side);
    if (is_denormal(passes::uniform_value(addend).value_or(0))) continue;
    const std::optional<Shape>& result = add.input(side)->type.shape;
    const std::optional<Shape>& added = addend->type.shape;
    const bool is_conv = product->op_type.starts_with("Conv");
    if (product->op_type == "MatMul" && product->bias == nullptr && !product->has_activation() && added &&
        added->rank() == 1 && passes::adds_in_any_order(graph, add, addend)) {
      product->bias = addend;
    } else if (!result || !added || (is_conv ? ir::may_equal(*result, *added) : added->rank() <= result->rank())) {
      product->residual = addend;
    } else {
      continue;
    }
    return fuse(graph, add, *product);
  }
  return false;
}

// Before: Relu(Conv(x, w))                       Relu(a + b)
// After:  ConvFused(x, w, activation = Relu)    FusedBinary(a, b, Add, Relu)
bool fuse_activation(Rewriter& graph, Node& node) {
  if (Rewriter::sole_producer(node.input(0)) == nullptr) return false;
  const std::optional<kernels::Unary> function = unary_of(graph, &node);
  if (!function || !suits_epilogue(function->op)) return false;
  std::optional<Product> product = sole_product(graph, node.input(0));
  const bool is_requant = function->op == UnaryOp::Requant;
  if (!product) return !is_requant && fuse_into_binary(graph, node, *function);
  if (is_denormal(function->alpha)) return false;
  // A Requant gives float32, and a product the type of its factors.
  if (is_requant && node.input(0)->type.dtype != DType::Float32) return false;
  const bool comes_last = product->residual != nullptr || (is_requant && product->has_activation());
  kernels::Unary& place = comes_last ? product->epilogue.after_residual : product->epilogue.activation;
  if (place.op != UnaryOp::Identity) return false;
  place = *function;
  return fuse(graph, node, *product);
}

}  // namespace minirt::runtime::lowering
