// Rules for Concat and Split.
#include "passes/queries.h"
#include "passes/rules/rules.h"

namespace minirt::passes {
namespace {

/// Out of range if the attribute is malformed, as it may be in a branch that never runs.
std::int64_t axis_of(const Node& concat) {
  const ir::Attribute* axis = concat.attributes.find("axis");
  if (axis == nullptr) return 1;
  return axis->kind == ir::AttributeKind::Int ? axis->ints.front() : ir::kMaxRank;
}

bool is_concat_like(const Node* node, const Node& concat) {
  return node != nullptr && node->is("Concat") &&
         is_same_axis(axis_of(*node), axis_of(concat), rank_of(concat.output()));
}

std::vector<Value*> leaves_of(const Node& concat) {
  std::vector<Value*> leaves;
  std::vector<Value*> pending(concat.inputs().rbegin(), concat.inputs().rend());
  while (!pending.empty()) {
    Value* input = pending.back();
    pending.pop_back();
    if (const Node* inner = Rewriter::sole_producer(input, "Concat"); is_concat_like(inner, concat)) {
      pending.insert(pending.end(), inner->inputs().rbegin(), inner->inputs().rend());
    } else {
      leaves.push_back(input);
    }
  }
  return leaves;
}

}  // namespace

// Before: Concat(x)    After: x
bool eliminate_nop_concat(Rewriter& graph, Node& concat) {
  return concat.inputs().size() == 1 && graph.bypass(concat, concat.input(0));
}

// Before: y = Split(x)    After: x
bool eliminate_nop_split(Rewriter& graph, Node& split) {
  return split.outputs().size() == 1 && split.attributes.get_int("num_outputs", 1) == 1 &&
         graph.bypass(split, split.input(0));
}

// Before: Concat(a, empty along the axis, b)    After: Concat(a, b)
bool eliminate_empty_concat_inputs(Rewriter& graph, Node& concat) {
  std::vector<Value*> kept;
  for (Value* input : concat.inputs()) {
    const ir::Shape* shape = shape_of(input);
    const std::optional<std::int64_t> axis = from_front(axis_of(concat), rank_of(input));
    if (shape == nullptr || !axis || (*shape)[*axis] != 0) kept.push_back(input);
  }
  if (kept.empty() || kept.size() == concat.inputs().size()) return false;
  graph.replace(concat, "Concat", std::move(kept), concat.attributes);
  return true;
}

// Before: Concat(a, Concat(b, c)) on one axis    After: Concat(a, b, c)
// Each tree is flattened once, at its root and after the sweep; level by level would take quadratic time.
void fuse_consecutive_concats(Rewriter& rewriter, Graph& graph) {
  for (Node& node : graph.nodes()) {
    if (!node.is("Concat") || is_concat_like(Rewriter::sole_consumer(node.output()), node)) continue;
    std::vector<Value*> leaves = leaves_of(node);
    if (leaves == node.inputs()) continue;
    rewriter.replace(node, "Concat", std::move(leaves), node.attributes);
    rewriter.commit();
  }
}

}  // namespace minirt::passes
