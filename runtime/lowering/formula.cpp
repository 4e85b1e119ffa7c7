// Joins the elementwise nodes that no epilogue has taken.

#include "lowering/rules.h"
#include "ops/compound/attributes.h"
#include "ops/math/unary.h"
#include "plan/program.h"

namespace minirt::runtime::lowering {
namespace {

using Kind = FormulaToken::Kind;

/// Bounds the intermediate results, and the time that lowering takes.
constexpr std::size_t kMostTokens = 32;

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
      if (inner && joined.tokens.size() + inner->tokens.size() + outer->tokens.size() <= kMostTokens) {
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
