// Rules for operators that rearrange or repeat all elements of a tensor.
#include <algorithm>

#include "passes/queries.h"
#include "passes/rules/rules.h"

namespace minirt::passes {
namespace {

bool only_reshapes(const Node* node) {
  return node != nullptr &&
         (node->is("Reshape") || node->is("Flatten") || node->is("Squeeze") || node->is("Unsqueeze"));
}

bool has_same_known_shape(const Node& node) {
  const ir::Shape* from = shape_of(node.input(0));
  const ir::Shape* to = shape_of(node.output());
  return from != nullptr && to != nullptr && ir::is_concrete(*from) && *from == *to;
}

/// Whether the target of a Reshape means the same whatever the shape of its input.
bool has_absolute_target(const Node& reshape) {
  if (reshape.attributes.get_bool("allowzero", false)) return true;
  const std::optional<Integers> target = constant_integers(reshape.input(1));
  return target && std::find(target->begin(), target->end(), 0) == target->end();
}

/// A target without zeros that gives `shape`, if at most one of its dimensions is unknown.
std::optional<Integers> target_for(const ir::Shape* shape) {
  static_assert(ir::kUnknown == -1);
  if (shape == nullptr || shape->contains(0) || std::count(shape->begin(), shape->end(), ir::kUnknown) > 1) {
    return std::nullopt;
  }
  return Integers(shape->begin(), shape->end());
}

}  // namespace

// Before: Reshape(x, the shape of x), however that is spelled with 0 and -1    After: x
bool eliminate_nop_reshape(Rewriter& graph, Node& reshape) {
  const ir::Shape* shape = shape_of(reshape.input(0));
  const std::optional<Integers> target = constant_integers(reshape.input(1));
  if (shape == nullptr || !target || std::ssize(*target) != shape->rank()) return false;
  const bool zero_copies = !reshape.attributes.get_bool("allowzero", false);
  for (int axis = 0; axis < shape->rank(); ++axis) {
    const std::int64_t dim = (*target)[axis];
    if (dim != -1 && dim != (*shape)[axis] && (dim != 0 || !zero_copies)) return false;
  }
  return graph.bypass(reshape, reshape.input(0));
}

// Before: Flatten(x, axis=1) of a matrix    After: x
bool eliminate_nop_flatten(Rewriter& graph, Node& flatten) {
  const bool splits_matrix =
      rank_of(flatten.input(0)) == 2 && from_front(flatten.attributes.get_int("axis", 1), 2) == 1;
  return (splits_matrix || has_same_known_shape(flatten)) && graph.bypass(flatten, flatten.input(0));
}

// Before: Expand(x, a shape that x covers already)    After: x
bool eliminate_nop_expand(Rewriter& graph, Node& expand) {
  const ir::Shape* shape = shape_of(expand.input(0));
  const std::optional<Integers> target = constant_integers(expand.input(1));
  if (shape == nullptr || !target || std::ssize(*target) > shape->rank()) return false;
  return ir::broadcasts_to(ir::Shape(*target), *shape) && graph.bypass(expand, expand.input(0));
}

// Before: Transpose(x, perm=[0,1,2])    After: x
bool eliminate_nop_transpose(Rewriter& graph, Node& transpose) {
  const std::optional<Integers> order = permutation_of(transpose, rank_of(transpose.input(0)));
  return order && is_identity(*order) && graph.bypass(transpose, transpose.input(0));
}

// Before: Reshape(Reshape(x, a), b), where b copies no dimension    After: Reshape(x, b)
bool eliminate_repeated_reshape(Rewriter& graph, Node& reshape) {
  const Node* first = Rewriter::producer(reshape.input(0), "Reshape");
  if (first == nullptr || !has_absolute_target(reshape)) return false;
  graph.set_input(reshape, 0, first->input(0));
  return true;
}

// Before: any two of Reshape, Flatten, Squeeze and Unsqueeze    After: one Reshape
bool fuse_consecutive_reshapes(Rewriter& graph, Node& node) {
  const Node* first = node.input(0) != nullptr ? node.input(0)->producer() : nullptr;
  if (!only_reshapes(first) || node.opset < 5) return false;
  if (node.is("Reshape") && has_absolute_target(node)) {
    graph.set_input(node, 0, first->input(0));
    return true;
  }
  const std::optional<Integers> target = target_for(shape_of(node.output()));
  if (!target) return false;
  graph.replace(node, "Reshape", {first->input(0), graph.add_constant(ir::Tensor::int64_list(*target), "shape")});
  return true;
}

// Before: Transpose(Transpose(x, p), q)    After: Transpose(x, p[q]), or x
bool fuse_consecutive_transposes(Rewriter& graph, Node& second) {
  const Node* first = Rewriter::producer(second.input(0), "Transpose");
  if (first == nullptr) return false;
  std::optional<int> rank = rank_of(first->input(0));
  for (const Node* node : {first, static_cast<const Node*>(&second)}) {
    const Integers stated = node->attributes.get_ints("perm");
    if (!rank && !stated.empty()) rank = static_cast<int>(stated.size());
  }
  if (!rank) return graph.bypass(second, first->input(0));  // Two reversals.
  const std::optional<Integers> earlier = permutation_of(*first, rank);
  std::optional<Integers> order = permutation_of(second, rank);
  if (!earlier || !order) return false;
  for (std::int64_t& axis : *order) axis = (*earlier)[axis];
  if (is_identity(*order)) return graph.bypass(second, first->input(0));
  graph.replace(second, "Transpose", {first->input(0)}, {{"perm", *order}});
  return true;
}

}  // namespace minirt::passes
