// What a fusion looks for, written as the formula that it is:
//
//   const Pattern x = any(), slope = scalar();
//   if (!(x * op("Sigmoid", {x * slope})).matches(graph, node)) return false;
//   graph.replace(node, "Swish", {x.value()}, {{"alpha", slope.number()}});
//
// A Pattern that occurs twice stands for one value. Sums and products match in either order. What a node inside the
// pattern computes must have no reader outside it, unless it is shared().
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string_view>

#include "compile/lowering/rules.h"

namespace minirt::runtime::lowering {

/// Copies are the same pattern. It keeps what it has matched, so it serves one successful match.
class Pattern {
 public:
  struct Term;

  explicit Pattern(Term term);

  /// Whether it describes the output of `node`.
  bool matches(const Rewriter& graph, const Node& node) const;

  /// What it has matched. Null in an alternative that was not taken.
  Value* value() const;
  const Node& node() const { return *value()->producer(); }
  /// Of a scalar().
  double number() const { return Rewriter::constant(value())->to_double(); }

  Term& term() const { return *term_; }

 private:
  std::shared_ptr<Term> term_;
};

using NodeTest = bool (*)(const Node& node);

Pattern any();
/// One constant number that does not raise the rank of the operand beside it.
Pattern scalar(std::optional<double> equal_to = std::nullopt);
/// The only output of a built-in standard operator that passes `test`, and whose first inputs are these.
Pattern op(std::string_view op_type, std::initializer_list<Pattern> inputs, NodeTest test = nullptr);
Pattern either(const Pattern& first, const Pattern& second);
/// Lets nodes outside the pattern read what `operation` computes. It then remains for them.
Pattern shared(Pattern operation);

inline Pattern operator+(const Pattern& a, const Pattern& b) { return op("Add", {a, b}); }
inline Pattern operator-(const Pattern& a, const Pattern& b) { return op("Sub", {a, b}); }
inline Pattern operator*(const Pattern& a, const Pattern& b) { return op("Mul", {a, b}); }
inline Pattern operator/(const Pattern& a, const Pattern& b) { return op("Div", {a, b}); }
inline Pattern square(const Pattern& x) { return either(op("Pow", {x, scalar(2)}), x * x); }

}  // namespace minirt::runtime::lowering
