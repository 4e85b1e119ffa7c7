// Rules for Squeeze and Unsqueeze. The axes of each refer to whichever of its input and output has the higher rank.
#include <algorithm>

#include "passes/queries.h"
#include "passes/rules/rules.h"

namespace minirt::passes {
namespace {

std::optional<int> higher_rank(const Node& node) { return rank_of(node.is("Squeeze") ? node.input(0) : node.output()); }

/// Counted from the front, and sorted.
std::optional<Integers> axes_of(const Node& node) {
  std::optional<Integers> axes = kAxes.read(node);
  const ir::Shape* shape = shape_of(node.input(0));
  const bool takes_all_ones = node.is("Squeeze") && node.input(1) == nullptr && !node.attributes.has("axes");
  if (takes_all_ones && shape != nullptr && ir::is_concrete(*shape)) {
    for (int axis = 0; axis < shape->rank(); ++axis) {
      if ((*shape)[axis] == 1) axes->push_back(axis);
    }
  }
  return sorted_axes(std::move(axes), higher_rank(node));
}

/// Both sets of axes, numbered as `wide` is. `narrow` counts only the axes that `wide` leaves.
Integers merge_axes(const Integers& wide, const Integers& narrow) {
  Integers merged = wide;
  for (std::int64_t axis : narrow) {
    for (const std::int64_t taken : wide) axis += taken <= axis ? 1 : 0;
    merged.push_back(axis);
  }
  std::sort(merged.begin(), merged.end());
  return merged;
}

bool fuse_with_its_like(Rewriter& graph, Node& second) {
  const Node* first = Rewriter::producer(second.input(0), second.op_type);
  if (first == nullptr) return false;
  const std::optional<Integers> earlier = axes_of(*first);
  const std::optional<Integers> later = axes_of(second);
  if (!earlier || !later) return false;
  graph.set_input(second, 0, first->input(0));
  kAxes.write(graph, second, second.is("Squeeze") ? merge_axes(*earlier, *later) : merge_axes(*later, *earlier));
  return true;
}

/// Whether two lists, both of axes of a tensor of `rank`, certainly name the same ones.
bool are_same_axes(const std::optional<Integers>& a, const std::optional<Integers>& b, std::optional<int> rank) {
  if (!a || !b || a->empty()) return false;
  const std::optional<Integers> sorted = sorted_axes(a, rank);
  return a == b || (sorted && sorted == sorted_axes(b, rank));
}

}  // namespace

// Before: Squeeze(Squeeze(x, a), b)    After: Squeeze(x, a and b)
bool fuse_consecutive_squeezes(Rewriter& graph, Node& second) { return fuse_with_its_like(graph, second); }

// Before: Unsqueeze(Unsqueeze(x, a), b)    After: Unsqueeze(x, a and b)
bool fuse_consecutive_unsqueezes(Rewriter& graph, Node& second) { return fuse_with_its_like(graph, second); }

// Before: Unsqueeze(Squeeze(x, a), a), or the other way round    After: x
bool fuse_consecutive_squeeze_unsqueeze(Rewriter& graph, Node& second) {
  const Node* first = Rewriter::producer(second.input(0), second.is("Squeeze") ? "Unsqueeze" : "Squeeze");
  if (first == nullptr) return false;
  const std::optional<Integers> earlier = axes_of(*first);
  const bool cancels = (earlier && earlier == axes_of(second)) ||
                       are_same_axes(kAxes.read(*first), kAxes.read(second), higher_rank(*first));
  return cancels && graph.bypass(second, first->input(0));
}

// Before: Unsqueeze(ReduceSum(x, a, keepdims=0), a), or another reduction    After: ReduceSum(x, a, keepdims=1)
bool fuse_consecutive_reduce_unsqueeze(Rewriter& graph, Node& unsqueeze) {
  const Node* reduce = Rewriter::sole_producer(unsqueeze.input(0));
  if (reduce == nullptr || !reduce->domain.empty() || !reduce->op_type.starts_with("Reduce") ||
      !graph.semantics().is_pure(*reduce) || reduce->attributes.get_bool("keepdims", true)) {
    return false;
  }
  const ListOperand reduced{"axes", reduce->is("ReduceSum") ? 13 : 18};
  if (!are_same_axes(reduced.read(*reduce), kAxes.read(unsqueeze), rank_of(reduce->input(0)))) return false;
  graph.absorb(unsqueeze, *reduce);
  unsqueeze.attributes.set({"keepdims", 1});
  return true;
}

}  // namespace minirt::passes
