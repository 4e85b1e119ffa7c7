// Recognizes the rotary embedding that exporters spell out.

#include <algorithm>

#include "compile/lowering/pattern.h"
#include "compile/program.h"
#include "ops/operator.h"
#include "passes/queries.h"

namespace minirt::runtime::lowering {
namespace {

/// Whether it takes the first half of the last axis of its input, or else the second.
bool slices_half(const Node& slice, int64_t half) {
  const Shape& shape = *slice.input(0)->type.shape;
  const auto number = [&](int input) {
    const std::optional<passes::Integers> list = passes::constant_integers(slice.input(input));
    return list && list->size() == 1 ? std::optional(list->front()) : std::nullopt;
  };
  const auto is_at = [&](int input, int64_t place) {
    const std::optional<int64_t> bound = number(input);
    return bound && std::min(*bound < 0 ? *bound + shape.back() : *bound, shape.back()) == place;
  };
  const int64_t pairs = shape.back() / 2;
  return is_at(1, half * pairs) && is_at(2, (half + 1) * pairs) && (number(3) == -1 || number(3) == shape.rank() - 1) &&
         (slice.input(4) == nullptr || number(4) == 1);
}

}  // namespace

// Before: x * cos + Concat(-x[..., half:], x[..., :half]) * sin    After: RotateHalves(x, cos, sin)
bool recognize_rotation(Rewriter& graph, Node& node) {
  const Pattern x = any(), cosines = any(), sines = any();
  const Pattern first = op("Slice", {x}), second = op("Slice", {x});
  const Pattern turned =
      op("Concat", {op("Neg", {second}), first}, [](const Node& concat) { return concat.inputs().size() == 2; });
  if (!(x * cosines + turned * sines).matches(graph, node) || !is_float(x.value())) return false;
  const int rank = passes::rank_of(x.value()).value_or(0);
  if (rank == 0 || passes::rank_of(node.output()).value_or(ir::kMaxRank) == ir::kMaxRank) return false;
  const int64_t size = x.value()->type.shape->back();
  if (size <= 0 || size % 2 != 0 || !is_last_axis(turned.node().attributes.get_int("axis"), x.value()) ||
      !slices_half(first.node(), 0) || !slices_half(second.node(), 1)) {
    return false;
  }
  graph.replace(node, "RotateHalves", {x.value(), cosines.value(), sines.value()},
                {{kOperationAttribute, "RotaryEmbedding"}}, kPrivateDomain);
  return true;
}

}  // namespace minirt::runtime::lowering
