#include "compile/lowering/pattern.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace minirt::runtime::lowering {

struct Pattern::Term {
  enum class Sort : std::uint8_t { Any, Scalar, Operation, Either };

  Sort sort = Sort::Any;
  std::string_view op_type;
  /// The inputs, or the alternatives.
  std::vector<Pattern> parts;
  NodeTest test = nullptr;
  std::optional<double> number;
  bool is_shared = false;
  Value* value = nullptr;
};

namespace {

using Sort = Pattern::Term::Sort;

/// Backtracks, in a time that depends on the pattern alone.
class Matcher {
 public:
  struct Goal {
    Pattern::Term* term;
    Value* value;
    /// Another operand of the node that reads it.
    const Value* neighbour;
  };

  Matcher(const Rewriter& graph, const Node& root) : graph_(graph), root_(root) {}

  bool solve(std::vector<Goal> goals) {
    if (goals.empty()) return std::ranges::all_of(bound_, [&](const Pattern::Term* term) { return can_go(*term); });
    const Goal goal = goals.back();
    goals.pop_back();
    Pattern::Term& term = *goal.term;
    if (term.value != nullptr) return term.value == goal.value && solve(std::move(goals));
    if (!fits(goal)) return false;

    term.value = goal.value;
    bound_.push_back(&term);
    const bool has_two_ways = term.sort == Sort::Either || term.op_type == "Add" || term.op_type == "Mul";
    if (solve(with_parts(goals, goal, 0)) || (has_two_ways && solve(with_parts(goals, goal, 1)))) return true;
    bound_.pop_back();
    term.value = nullptr;
    return false;
  }

 private:
  bool fits(const Goal& goal) const {
    const Pattern::Term& term = *goal.term;
    if (goal.value == nullptr) return false;
    if (term.sort == Sort::Scalar) {
      const std::optional<double> number = scalar_for(goal.value, goal.neighbour);
      return number && (!term.number || number == term.number);
    }
    const Node* node = goal.value->producer();
    return term.sort != Sort::Operation || (is_built_in(graph_, node, term.op_type) && node->outputs().size() == 1 &&
                                            (term.test == nullptr || term.test(*node)));
  }

  /// `way` picks the alternative, or swaps the operands.
  static std::vector<Goal> with_parts(std::vector<Goal> goals, const Goal& goal, std::size_t way) {
    const std::vector<Pattern>& parts = goal.term->parts;
    if (goal.term->sort == Sort::Either) {
      goals.push_back({&parts[way].term(), goal.value, goal.neighbour});
      return goals;
    }
    for (std::size_t part = 0; part < parts.size(); ++part) {
      const Node& node = *goal.value->producer();
      const std::size_t input = part ^ way;
      goals.push_back({&parts[part].term(), node.input(input), node.input((input + 1) % parts.size())});
    }
    return goals;
  }

  bool can_go(const Pattern::Term& term) const {
    if (term.sort != Sort::Operation || term.is_shared || term.value == root_.output()) return true;
    const auto is_inside = [&](const ir::Use& use) {
      return std::ranges::any_of(bound_, [&](const Pattern::Term* reader) {
        return reader->sort == Sort::Operation && reader->value->producer() == use.node;
      });
    };
    return &term.value->graph() == &root_.graph() && std::ranges::all_of(term.value->uses(), is_inside);
  }

  const Rewriter& graph_;
  const Node& root_;
  std::vector<const Pattern::Term*> bound_;
};

}  // namespace

Pattern::Pattern(Term term) : term_(std::make_shared<Term>(std::move(term))) {}

bool Pattern::matches(const Rewriter& graph, const Node& node) const {
  return Matcher(graph, node).solve({{term_.get(), node.output(), nullptr}});
}

Value* Pattern::value() const { return term_->value; }

Pattern any() { return Pattern(Pattern::Term{}); }

Pattern scalar(std::optional<double> equal_to) { return Pattern({.sort = Sort::Scalar, .number = equal_to}); }

Pattern op(std::string_view op_type, std::initializer_list<Pattern> inputs, NodeTest test) {
  return Pattern({.sort = Sort::Operation, .op_type = op_type, .parts = inputs, .test = test});
}

Pattern either(const Pattern& first, const Pattern& second) {
  return Pattern({.sort = Sort::Either, .parts = {first, second}});
}

Pattern shared(Pattern operation) {
  operation.term().is_shared = true;
  return operation;
}

}  // namespace minirt::runtime::lowering
