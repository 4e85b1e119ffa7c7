#include "compile/lowering/rules.h"

#include <cmath>

#include "compile/program.h"
#include "compile/semantics.h"

namespace minirt::runtime::lowering {
namespace {

/// One step of affine_of().
std::optional<Affine> affine_step(const Rewriter& graph, const Node& node) {
  for (const int side : {1, 0}) {
    Value* base = node.input(1 - side);
    const std::optional<double> number = scalar_for(node.input(side), base);
    if (!number) continue;
    if (is_built_in(graph, &node, "Add")) return Affine{base, 1, *number};
    if (is_built_in(graph, &node, "Mul")) return Affine{base, *number, 0};
    if (side == 1 && is_built_in(graph, &node, "Sub")) return Affine{base, 1, -*number};
    if (side == 1 && is_built_in(graph, &node, "Div")) return Affine{base, 1 / *number, 0};
  }
  return std::nullopt;
}

/// The patterns that exporters write have no longer chains, and a bound keeps lowering linear.
constexpr int kLongestChain = 3;
/// Their terms are small too. A large one is there to round, as in (x + 2^23) - 2^23, and must not cancel.
constexpr double kLargestTerm = 256;

Affine follow(const Rewriter& graph, const Node* node, Affine whole) {
  for (int length = 0; node != nullptr && length < kLongestChain; ++length) {
    const std::optional<Affine> step = affine_step(graph, *node);
    if (!step || std::abs(step->shift) > kLargestTerm) break;
    whole = {step->base, whole.scale * step->scale, (whole.scale * step->shift) + whole.shift};
    node = Rewriter::sole_producer(whole.base);
  }
  return whole;
}

/// lower() takes no other semantics.
const Registry& registry_of(const Rewriter& graph) {
  return static_cast<const RegistrySemantics&>(graph.semantics()).registry();
}

}  // namespace

bool is_float(const Value* value) {
  return value != nullptr && value->type.kind == ValueKind::Tensor &&
         (value->type.dtype == DType::Float32 || ir::kHalfFloats.contains(value->type.dtype));
}

bool is_built_in(const Rewriter& graph, const Node* node, std::string_view op_type) {
  return node != nullptr && node->is(op_type) && !node->attributes.has("broadcast") && !is_overridden(graph, *node);
}

bool is_overridden(const Rewriter& graph, const Node& node) {
  const CustomOperators* custom = registry_of(graph).custom();
  return custom != nullptr && custom->has(node.domain, node.op_type, node.opset);
}

bool is_private(const Node& node, std::string_view op_type) {
  return node.domain == kPrivateDomain && node.op_type == op_type;
}

std::string operation_of(const Node& node) {
  if (node.is("Plugin")) return node.attributes.get_string("name");
  return node.domain == kPrivateDomain ? node.attributes.get_string(kOperationAttribute) : node.op_type;
}

std::optional<double> scalar_for(const Value* value, const Value* other) {
  const Tensor* constant = Rewriter::constant(value);
  if (constant == nullptr || constant->size() != 1 || !is_float(other)) return std::nullopt;
  const int other_rank = other->type.shape ? other->type.shape->rank() : 0;
  return constant->rank() <= other_rank ? std::optional(constant->to_double()) : std::nullopt;
}

std::optional<kernels::Unary> unary_of(const Rewriter& graph, const Node* node) {
  if (node == nullptr || node->outputs().size() != 1 || !is_float(node->input(0)) || !is_float(node->output())) {
    return std::nullopt;
  }
  // Creating a convolution's operator only to ask it would take a twentieth of a small network's start.
  return node->op_type.starts_with("Conv") ? std::nullopt : function_of(graph, *node);
}

std::optional<kernels::Unary> function_of(const Rewriter& graph, const Node& node) {
  return registry_of(graph).create(node).op->as_unary();
}

Affine affine_of(const Rewriter& graph, const Node& node) { return follow(graph, &node, {node.output()}); }

Affine affine_of(const Rewriter& graph, Value* value) { return follow(graph, Rewriter::sole_producer(value), {value}); }

bool is_near(double a, double b) { return std::abs(a - b) <= 1e-6 * std::abs(b); }

}  // namespace minirt::runtime::lowering
