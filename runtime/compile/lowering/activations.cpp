// Finds activations that an exporter has spelled out, in whatever order it multiplies.

#include <algorithm>
#include <array>
#include <numbers>

#include "compile/lowering/rules.h"
#include "compile/program.h"
#include "ops/math/unary.h"

namespace minirt::runtime::lowering {
namespace {

using kernels::Unary;
using kernels::UnaryOp;

Unary unary(UnaryOp op, double alpha = 0, double beta = 0) {
  return {op, static_cast<float>(alpha), static_cast<float>(beta)};
}

/// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;

/// `value` as a polynomial in `x`, if at most `levels` unshared sums, products and powers make it one.
std::optional<Cubic> cubic_of(const Rewriter& graph, const Value* value, const Value* x, int levels) {
  if (value == x) return Cubic{0, 1};
  if (const std::optional<double> number = scalar_for(value, x)) return Cubic{*number};
  const Node* node = levels > 0 ? Rewriter::sole_producer(value) : nullptr;
  if (is_built_in(graph, node, "Pow") && node->input(0) == x) {
    if (scalar_for(node->input(1), x) == 2) return Cubic{0, 0, 1};
    if (scalar_for(node->input(1), x) == 3) return Cubic{0, 0, 0, 1};
  }
  const bool adds = is_built_in(graph, node, "Add");
  if (!adds && !is_built_in(graph, node, "Mul")) return std::nullopt;
  const std::optional<Cubic> a = cubic_of(graph, node->input(0), x, levels - 1);
  const std::optional<Cubic> b = a ? cubic_of(graph, node->input(1), x, levels - 1) : std::nullopt;
  if (!a || !b) return std::nullopt;
  Cubic result{};
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (adds) result[i] = (*a)[i] + (*b)[i];
    for (std::size_t j = 0; !adds && j < result.size(); ++j) {
      const double term = (*a)[i] * (*b)[j];
      if (term == 0) continue;
      if (i + j >= result.size()) return std::nullopt;
      result[i + j] += term;
    }
  }
  return result;
}

/// Whether `argument` is sqrt(2 / pi) * (x + 0.044715 * x^3).
bool is_gelu_polynomial(const Rewriter& graph, const Value* argument, const Value* x) {
  constexpr int kLevels = 6;
  const double root = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const std::optional<Cubic> cubic = cubic_of(graph, argument, x, kLevels);
  return cubic && std::ranges::equal(*cubic, Cubic{0, root, 0, root * 0.044715}, is_near);
}

/// The gate as a HardSigmoid of its argument's base.
std::optional<Unary> as_hard_sigmoid(const Affine& gate, const Unary& function, const Affine& argument) {
  if (gate.shift != 0) return std::nullopt;
  if (function.op == UnaryOp::HardSigmoid && is_near(gate.scale, 1)) {
    return unary(UnaryOp::HardSigmoid, function.alpha * argument.scale,
                 (function.alpha * argument.shift) + function.beta);
  }
  if (function.op == UnaryOp::Clip && function.alpha == 0 && function.beta > 0 &&
      is_near(gate.scale * function.beta, 1)) {
    return unary(UnaryOp::HardSigmoid, argument.scale / function.beta, argument.shift / function.beta);
  }
  return std::nullopt;
}

/// The activation that x * gate is.
std::optional<Unary> gated_activation(const Rewriter& graph, const Value* x, const Affine& gate) {
  const Node* node = Rewriter::sole_producer(gate.base);
  const std::optional<Unary> function = unary_of(graph, node);
  if (!function) return std::nullopt;
  const Affine argument = affine_of(graph, node->input(0));
  const bool is_plain = is_near(gate.scale, 1) && gate.shift == 0;
  const bool is_half_of_one_plus = is_near(gate.scale, 0.5) && is_near(gate.shift, 0.5);

  if (function->op == UnaryOp::Tanh) {
    const Node* inner = Rewriter::sole_producer(node->input(0), "Softplus");
    if (is_plain && unary_of(graph, inner) && inner->input(0) == x) return unary(UnaryOp::Mish);
    if (is_half_of_one_plus && is_gelu_polynomial(graph, node->input(0), x)) return unary(UnaryOp::GeluTanh);
  }
  if (argument.base != x) return std::nullopt;
  if (const std::optional<Unary> hard = as_hard_sigmoid(gate, *function, argument)) {
    return Unary{UnaryOp::HardSwish, hard->alpha, hard->beta};
  }
  if (argument.shift != 0) return std::nullopt;
  if (function->op == UnaryOp::Sigmoid && is_plain) return unary(UnaryOp::Swish, argument.scale);
  if (function->op == UnaryOp::Erf && is_half_of_one_plus && is_near(argument.scale, std::numbers::sqrt2 / 2)) {
    return unary(UnaryOp::Gelu);
  }
  return std::nullopt;
}

std::string_view name_of(UnaryOp op) {
  switch (op) {
    case UnaryOp::Swish:
      return "Swish";
    case UnaryOp::HardSwish:
      return "HardSwish";
    case UnaryOp::HardSigmoid:
      return "HardSigmoid";
    case UnaryOp::Mish:
      return "Mish";
    default:
      return "Gelu";
  }
}

void replace_by_unary(Rewriter& graph, Node& node, Value* x, const Unary& function) {
  Attributes attributes{{kOperationAttribute, name_of(function.op)}};
  write_unary(attributes, function);
  graph.replace(node, "Unary", {x}, std::move(attributes), kPrivateDomain);
}

}  // namespace

// Before: x * Sigmoid(x)    x * Clip(x + 3, 0, 6) / 6    0.5 * x * (1 + Erf(x / sqrt(2)))    x * Tanh(Softplus(x))
// After:  Swish(x)          HardSwish(x)                 Gelu(x)                             Mish(x)
bool recognize_gated_activation(Rewriter& graph, Node& node) {
  if (!is_float(node.output()) || graph.exactness().matters_for(node.output())) return false;
  const Affine whole = affine_of(graph, node);
  const Node* product = whole.base == node.output() ? &node : Rewriter::sole_producer(whole.base);
  if (whole.shift != 0 || !is_built_in(graph, product, "Mul")) return false;
  for (const int side : {0, 1}) {
    const Affine x = affine_of(graph, product->input(side));
    const Affine gate = affine_of(graph, product->input(1 - side));
    const double scale = whole.scale * x.scale;
    if (x.shift != 0) continue;
    if (const auto function = gated_activation(graph, x.base, {gate.base, scale * gate.scale, scale * gate.shift})) {
      replace_by_unary(graph, node, x.base, *function);
      return true;
    }
  }
  return false;
}

// Before: Clip(x + 3, 0, 6) / 6    After: HardSigmoid(x)
bool recognize_hard_sigmoid(Rewriter& graph, Node& node) {
  if (!is_float(node.output()) || graph.exactness().matters_for(node.output())) return false;
  const Affine gate = affine_of(graph, node);
  const Node* clip = gate.base == node.output() ? nullptr : Rewriter::sole_producer(gate.base);
  const std::optional<Unary> function = unary_of(graph, clip);
  if (!function) return false;
  const Affine argument = affine_of(graph, clip->input(0));
  const std::optional<Unary> hard = as_hard_sigmoid(gate, *function, argument);
  if (hard) replace_by_unary(graph, node, argument.base, *hard);
  return hard.has_value();
}

}  // namespace minirt::runtime::lowering
