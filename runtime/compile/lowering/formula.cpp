// Joins the elementwise nodes that no epilogue has taken.

#include <cmath>

#include "compile/lowering/rules.h"
#include "compile/program.h"
#include "ops/compound/attributes.h"
#include "ops/math/unary.h"

namespace minirt::runtime::lowering {
namespace {

using Kind = FormulaToken::Kind;

struct Expression {
  std::vector<FormulaToken> tokens;
  std::vector<Value*> inputs;
};

std::optional<kernels::BinaryOp> binary_of(const Rewriter& graph, const Node& node) {
  using kernels::BinaryOp;
  if (is_private(node, "FusedBinary")) return static_cast<BinaryOp>(node.attributes.get_int("binary"));
  for (const auto& [op_type, op] : {std::pair{"Add", BinaryOp::Add},
                                    {"Sub", BinaryOp::Sub},
                                    {"Mul", BinaryOp::Mul},
                                    {"Div", BinaryOp::Div},
                                    {"Min", BinaryOp::Min},
                                    {"Max", BinaryOp::Max}}) {
    if (is_built_in(graph, &node, op_type) && node.inputs().size() == 2) return op;
  }
  return std::nullopt;
}

/// `node` may be null.
std::optional<Expression> expression_of(const Rewriter& graph, const Node* node) {
  if (node == nullptr || !is_float(node->output())) return std::nullopt;
  if (is_private(*node, "Formula")) return Expression{read_formula(node->attributes), node->inputs()};
  if (const std::optional<kernels::BinaryOp> op = binary_of(graph, *node)) {
    if (!is_float(node->input(0)) || !is_float(node->input(1))) return std::nullopt;
    const kernels::Unary function = node->domain == kPrivateDomain ? read_unary(node->attributes) : kernels::Unary{};
    return Expression{{{}, {}, {Kind::Binary, *op, function}}, node->inputs()};
  }
  const std::optional<kernels::Unary> function = unary_of(graph, node);
  if (!function) return std::nullopt;
  return Expression{{{}, {.kind = Kind::Unary, .function = *function}}, {node->input(0)}};
}

bool may_be_as_large(const Value* part, const Value* whole) {
  return !part->type.shape || !whole->type.shape || ir::may_equal(*part->type.shape, *whole->type.shape);
}

}  // namespace

// Before: BatchNormalization(x, constants...)    After: Formula(x, gain, shift), which its neighbours can join.
bool spell_out_batch_norm(Rewriter& graph, Node& norm) {
  if (!is_built_in(graph, &norm, "BatchNormalization") || norm.outputs().size() != 1 || norm.inputs().size() != 5 ||
      norm.attributes.get_bool("training_mode", false) || graph.exactness().matters_for(norm.output())) {
    return false;
  }
  const ValueType& type = norm.input(0)->type;
  if (type.dtype != DType::Float32 || !type.shape || type.shape->rank() < 2) return false;
  std::vector<std::vector<double>> parameters;
  for (std::size_t input = 1; input < norm.inputs().size(); ++input) {
    const Tensor* tensor = Rewriter::constant(norm.input(input));
    if (tensor == nullptr || tensor->shape() != Shape{(*type.shape)[1]}) return false;
    parameters.push_back(tensor->to_doubles());
  }
  std::vector<double>& gains = parameters[0];
  std::vector<double>& shifts = parameters[1];
  for (std::size_t channel = 0; channel < gains.size(); ++channel) {
    gains[channel] /= std::sqrt(parameters[3][channel] + norm.attributes.get_float("epsilon", 1e-5F));
    shifts[channel] -= parameters[2][channel] * gains[channel];
  }
  Shape per_channel = Shape::filled(type.shape->rank() - 1, 1);
  per_channel[0] = std::ssize(gains);
  const auto constant = [&](const auto& numbers) {
    return graph.add_constant(Tensor::from_doubles(DType::Float32, per_channel, numbers));
  };
  Attributes attributes{{kOperationAttribute, norm.op_type}};
  write_formula(attributes,
                {{}, {}, {Kind::Binary, kernels::BinaryOp::Mul}, {}, {Kind::Binary, kernels::BinaryOp::Add}});
  graph.replace(norm, "Formula", {norm.input(0), constant(gains), constant(shifts)}, std::move(attributes),
                kPrivateDomain);
  return true;
}

// Before: Tanh(a * b) + c    After: Formula(a, b, c)
bool fuse_elementwise(Rewriter& graph, Node& node) {
  const std::optional<Expression> outer = expression_of(graph, &node);
  if (!outer) return false;
  Expression joined;
  std::string operation;
  auto input = outer->inputs.begin();
  for (const FormulaToken& token : outer->tokens) {
    Expression part{{token}, {}};
    if (token.kind == Kind::Input) {
      part.inputs = {*input};
      const Node* producer = may_be_as_large(*input, node.output()) ? Rewriter::sole_producer(*input) : nullptr;
      const std::optional<Expression> inner = expression_of(graph, producer);
      if (inner && joined.tokens.size() + inner->tokens.size() + outer->tokens.size() <= kMostFormulaTokens) {
        part = *inner;
        operation += operation_of(*producer) + "+";
      }
      ++input;
    }
    joined.tokens.insert(joined.tokens.end(), part.tokens.begin(), part.tokens.end());
    joined.inputs.insert(joined.inputs.end(), part.inputs.begin(), part.inputs.end());
  }
  if (operation.empty()) return false;
  Attributes attributes{{kOperationAttribute, operation + operation_of(node)}};
  write_formula(attributes, joined.tokens);
  graph.replace(node, "Formula", std::move(joined.inputs), std::move(attributes), kPrivateDomain);
  return true;
}

}  // namespace minirt::runtime::lowering
