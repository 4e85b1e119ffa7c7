// Folds shape arithmetic as far as dimensions are known, even where others beside them are not.
#include <algorithm>

#include "passes/integer_lists.h"
#include "passes/queries.h"
#include "passes/rules/rules.h"

namespace minirt::passes {

// Before: Gather(Shape(x), 1), or a Slice of it, where those dimensions are known    After: an initializer
bool fold_known_dimensions(Rewriter& graph, Node& node) {
  Value* output = node.output();
  const std::optional<Elements> elements = trace_elements(output);
  if (!elements) return false;
  Integers numbers;
  for (const Element& element : *elements) {
    if (!element.number) return false;
    numbers.push_back(*element.number);
  }
  graph.fold(*output, ir::Tensor::from_integers(output->type.dtype, *output->type.shape, numbers));
  return true;
}

// Before: Shape(x) or Size(x), where the dimensions are known    After: an initializer
bool eliminate_shape_op(Rewriter& graph, Node& node) {
  if (node.is("Shape")) return fold_known_dimensions(graph, node);
  const ir::Shape* shape = shape_of(node.input(0));
  if (shape == nullptr || !ir::is_concrete(*shape) || node.output() == nullptr) return false;
  const Integers count{ir::element_count(*shape)};
  graph.fold(*node.output(), ir::Tensor::from_integers(DType::Int64, {}, count));
  return true;
}

// Before: Reshape(x, Concat(2, n, 3))    After: Reshape(x, [2,-1,3])
// A dimension of x that stays on its axis becomes 0, which copies it.
bool fuse_concat_into_reshape(Rewriter& graph, Node& reshape) {
  if (Rewriter::constant(reshape.input(1)) != nullptr) return false;
  const std::optional<Elements> elements = trace_elements(reshape.input(1));
  if (!elements) return false;
  const bool zero_is_zero = reshape.attributes.get_bool("allowzero", false);
  Integers target;
  int open = 0;
  for (const Element& element : *elements) {
    if (element.number == 0 && zero_is_zero) return false;
    const bool is_copy = element.source == reshape.input(0) && element.axis == std::ssize(target);
    if (!element.number && !is_copy) ++open;
    target.push_back(element.number.value_or(is_copy ? 0 : -1));
  }
  // A -1 has one solution only if it stands alone, beside dimensions that cannot be 0.
  if (open > 0 && std::count_if(target.begin(), target.end(), [](std::int64_t dim) { return dim <= 0; }) > 1) {
    return false;
  }
  reshape.attributes.erase("allowzero");
  graph.set_input(reshape, 1, graph.add_constant(ir::Tensor::int64_list(target), "shape"));
  return true;
}

}  // namespace minirt::passes
