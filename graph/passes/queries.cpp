#include "passes/queries.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "ir/dtype.h"

namespace minirt::passes {

bool lists(std::string_view words, std::string_view word) {
  while (!words.empty()) {
    const std::size_t length = std::min(words.find(' '), words.size());
    if (words.substr(0, length) == word) return true;
    words.remove_prefix(std::min(length + 1, words.size()));
  }
  return false;
}

const ir::Shape* shape_of(const Value* value) {
  return value != nullptr && value->type.shape ? &*value->type.shape : nullptr;
}

std::optional<int> rank_of(const Value* value) {
  const ir::Shape* shape = shape_of(value);
  return shape != nullptr ? std::optional(shape->rank()) : std::nullopt;
}

DType dtype_of(const Value* value) {
  return value != nullptr && value->type.kind == ir::ValueKind::Tensor ? value->type.dtype : DType::Undefined;
}

std::optional<Integers> constant_integers(const Value* value) {
  const ir::Tensor* tensor = Rewriter::constant(value);
  if (tensor == nullptr || !ir::kIntegers.contains(tensor->dtype())) return std::nullopt;
  return tensor->to_integers();
}

std::optional<double> uniform_value(const Value* value) {
  const ir::Tensor* tensor = Rewriter::constant(value);
  if (tensor == nullptr || tensor->size() == 0) return std::nullopt;
  const std::size_t step = dtype_size(tensor->dtype());
  const bool repeats = std::memcmp(tensor->bytes(), tensor->bytes() + step, tensor->size_in_bytes() - step) == 0;
  if (!repeats) return std::nullopt;
  return ir::Tensor(tensor->dtype(), {}, tensor->block()).to_double();
}

bool keeps_shape(const Value* value, const Value* operand) {
  const ir::Shape* small = shape_of(operand);
  if (value == nullptr || small == nullptr) return false;
  return small->empty() || (shape_of(value) != nullptr && ir::broadcasts_to(*small, *shape_of(value)));
}

bool adds_in_any_order(Rewriter& graph, const Node& add, const Value* addend) {
  if (!graph.exactness().matters_for(add.output())) return true;
  const ir::Tensor* numbers = Rewriter::constant(addend);
  return numbers != nullptr && std::ranges::all_of(numbers->to_doubles(), is_round_number);
}

std::optional<Integers> ListOperand::read(const Node& node) const {
  if (node.opset < input_since) return node.attributes.get_ints(attribute);
  return node.input(1) != nullptr ? constant_integers(node.input(1)) : Integers{};
}

void ListOperand::write(Rewriter& graph, Node& node, const Integers& list) const {
  if (node.opset < input_since) {
    node.attributes.set({attribute, list});
  } else {
    graph.set_input(node, 1, graph.add_constant(ir::Tensor::int64_list(list), attribute));
  }
}

std::optional<std::int64_t> from_front(std::int64_t axis, std::optional<int> rank) {
  if (axis < 0 && rank) axis += *rank;
  return axis >= 0 && axis < rank.value_or(ir::kMaxRank) ? std::optional(axis) : std::nullopt;
}

std::optional<Integers> sorted_axes(std::optional<Integers> axes, std::optional<int> rank) {
  if (!axes || axes->empty()) return std::nullopt;
  for (std::int64_t& axis : *axes) axis = from_front(axis, rank).value_or(-1);
  std::sort(axes->begin(), axes->end());
  if (axes->front() < 0 || std::adjacent_find(axes->begin(), axes->end()) != axes->end()) return std::nullopt;
  return axes;
}

bool is_same_axis(std::int64_t a, std::int64_t b, std::optional<int> rank) {
  return from_front(a, rank).value_or(a) == from_front(b, rank).value_or(b);
}

std::optional<Integers> permutation_of(const Node& transpose, std::optional<int> rank) {
  Integers order = transpose.attributes.get_ints("perm");
  if (order.empty()) {
    if (!rank) return std::nullopt;
    order.resize(*rank);
    std::iota(order.rbegin(), order.rend(), 0);
  }
  Integers sorted = order;
  std::sort(sorted.begin(), sorted.end());
  if (!is_identity(sorted) || (rank && *rank != std::ssize(order))) return std::nullopt;
  return order;
}

bool is_identity(const Integers& permutation) {
  for (std::int64_t axis = 0; axis < std::ssize(permutation); ++axis) {
    if (permutation[axis] != axis) return false;
  }
  return true;
}

}  // namespace minirt::passes
