// Formula: a tree of elementwise operators on floats, which lowering has made one node.
#include "backends/compound.h"
#include "ops/compound/attributes.h"
#include "ops/math/elementwise.h"
#include "ops/math/unary.h"
#include "ops/nn/fusion.h"

namespace minirt::runtime {
namespace {

class Formula final : public Operator {
 public:
  explicit Formula(const NodeSpec& spec) : tokens_(read_formula(spec.attributes)) {}

  void infer_shapes(InferContext& node) const override { node.set_shape(0, broadcast_inputs(node)); }

  /// A step on a smaller tensor would be repeated for every element that it is broadcast to.
  bool expand(Expansion& node) const override {
    bool is_uniform = true;
    fold<Shape>([&](int input) { return node.shape(input); },
                [&](const FormulaToken& /*token*/, const Shape& a, const Shape& b) {
                  const Shape result = ir::broadcast(a, b);
                  is_uniform = is_uniform && result == node.output_shape(0);
                  return result;
                });
    if (is_uniform) return false;
    node.set_output(0, fold<Term>([&](int input) { return node.input(input); },
                                  [&](const FormulaToken& token, Term a, Term b) { return apply(node, token, a, b); }));
    return true;
  }

  void arrange(LayoutContext& node) const override {
    arrange_elementwise(node, node.input_count());
    node.run_on_backend();
  }

  void prepare(PrepareContext& node) const override {
    auto& [values, steps] = node.kept().reuse<Lists>();
    values.assign(1, node.output(0));
    steps.clear();
    const auto add_value = [&values = values](const Operand& value) {
      values.push_back(value);
      return static_cast<int>(values.size()) - 1;
    };
    fold<int>([&](int input) { return add_value(node.input(input).broadcast_to(node.output_shape(0))); },
              [&, &values = values, &steps = steps](const FormulaToken& token, int a, int b) {
                // Each intermediate result is read once, so the next can take its place.
                int result = values[a] ? b : a;
                if (values[result]) result = add_value({});
                const bool is_binary = token.kind == FormulaToken::Kind::Binary;
                steps.push_back({is_binary ? std::optional(token.op) : std::nullopt, token.function, a, b, result});
                return result;
              });
    steps.back().result = 0;
    node.backend().formula(node, {values, steps});
  }

 private:
  struct Lists {
    std::vector<Operand> values;
    std::vector<FormulaStep> steps;
  };

  /// Evaluates the tree on values of any kind. A unary step gets its operand twice.
  template <typename T>
  T fold(FunctionRef<T(int input)> read, FunctionRef<T(const FormulaToken&, const T&, const T&)> step) const {
    InlineVector<T, kMostFormulaTokens / 2 + 1> stack;
    int inputs = 0;
    for (const FormulaToken& token : tokens_) {
      if (token.kind == FormulaToken::Kind::Input) {
        stack.push_back(read(inputs++));
        continue;
      }
      const T b = stack.back();
      if (token.kind == FormulaToken::Kind::Binary) stack.pop_back();
      stack.back() = step(token, stack.back(), b);
    }
    return stack.back();
  }

  static Term apply(Expansion& node, const FormulaToken& token, Term a, Term b) {
    if (token.kind == FormulaToken::Kind::Unary) return apply_unary(node, token.function, a);
    const auto& [op, alpha, beta] = token.function;
    return node.apply(
        "FusedBinary", {a, b},
        {{"binary", static_cast<int>(token.op)}, {"op", static_cast<int>(op)}, {"alpha", alpha}, {"beta", beta}});
  }

  std::vector<FormulaToken> tokens_;
};

constexpr OperatorEntry kFormulaOps[] = {
    {"Formula", {}, {1}, {1, 1}, ir::kFloats, Kernels::Backend, make<Formula>, kPrivateDomain},
};

}  // namespace

OperatorTable formula_ops() { return kFormulaOps; }

}  // namespace minirt::runtime
