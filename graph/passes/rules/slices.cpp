// Rules for Slice.
#include <algorithm>
#include <limits>

#include "passes/queries.h"
#include "passes/rules/rules.h"
#include "passes/slice_spec.h"

namespace minirt::passes {
namespace {

constexpr std::int64_t kToTheEnd = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kToTheFront = std::numeric_limits<std::int64_t>::min();

std::int64_t length_of(const Value* value, std::int64_t axis) {
  const ir::Shape* shape = shape_of(value);
  return shape != nullptr && axis < shape->rank() ? (*shape)[axis] : ir::kUnknown;
}

bool takes_everything(const AxisSlice& slice, std::int64_t length) {
  if (length == ir::kUnknown) return slice.start == 0 && slice.end == kToTheEnd && slice.step == 1;
  const ir::Positions positions = positions_of(slice, length);
  return positions.count == length && positions.step == 1;
}

/// One slice for two on the same axis, which has `length` elements before the first.
AxisSlice compose(const AxisSlice& first, const AxisSlice& second, std::int64_t length) {
  const ir::Positions outer = positions_of(first, length);
  const ir::Positions inner = positions_of(second, outer.count);
  if (inner.count == 0) return {.axis = first.axis};
  const std::int64_t start = outer.first + inner.first * outer.step;
  const std::int64_t step = inner.count > 1 ? outer.step * inner.step : 1;
  const std::int64_t end = start + (inner.count - 1) * step + (step > 0 ? 1 : -1);
  return {first.axis, start, end < 0 ? kToTheFront : end, step};
}

void write_slice(Rewriter& graph, Node& node, Value* data, const std::vector<AxisSlice>& slices) {
  const auto column = [&](std::int64_t AxisSlice::* member) {
    Integers list;
    for (const AxisSlice& slice : slices) list.push_back(slice.*member);
    return list;
  };
  if (node.opset < 10) {
    graph.replace(
        node, "Slice", {data},
        {{"starts", column(&AxisSlice::start)}, {"ends", column(&AxisSlice::end)}, {"axes", column(&AxisSlice::axis)}});
    return;
  }
  const auto input = [&](std::int64_t AxisSlice::* member, std::string_view name) {
    return graph.add_constant(ir::Tensor::int64_list(column(member)), name);
  };
  graph.replace(node, "Slice",
                {data, input(&AxisSlice::start, "starts"), input(&AxisSlice::end, "ends"),
                 input(&AxisSlice::axis, "axes"), input(&AxisSlice::step, "steps")});
}

/// The axes alone, since adjust_slice_and_matmul leaves the bounds to the run.
std::optional<Integers> sliced_axes(const Node& slice) {
  if (slice.opset >= 10 && slice.input(3) != nullptr) return constant_integers(slice.input(3));
  const std::optional<std::vector<AxisSlice>> slices = read_slice(slice);
  if (!slices) return std::nullopt;
  Integers axes;
  for (const AxisSlice& entry : *slices) axes.push_back(entry.axis);
  return axes;
}

}  // namespace

// Before: Slice(x, 0, the end)    After: x
bool eliminate_nop_slice(Rewriter& graph, Node& slice) {
  const std::optional<std::vector<AxisSlice>> slices = read_slice(slice);
  const auto is_whole = [&](const AxisSlice& entry) {
    return takes_everything(entry, length_of(slice.input(0), entry.axis));
  };
  return slices && std::all_of(slices->begin(), slices->end(), is_whole) && graph.bypass(slice, slice.input(0));
}

// Before: Slice(Slice(x, axes=a), axes=b)    After: Slice(x, axes=a and b)
// An axis that both cut must have a known length.
bool fuse_consecutive_slices(Rewriter& graph, Node& second) {
  const Node* first = Rewriter::producer(second.input(0), "Slice");
  if (first == nullptr || first->opset != second.opset) return false;
  std::optional<std::vector<AxisSlice>> slices = read_slice(*first);
  const std::optional<std::vector<AxisSlice>> later = read_slice(second);
  if (!slices || !later) return false;
  for (const AxisSlice& slice : *later) {
    const auto earlier =
        std::find_if(slices->begin(), slices->end(), [&](const AxisSlice& entry) { return entry.axis == slice.axis; });
    if (earlier == slices->end()) {
      slices->push_back(slice);
      continue;
    }
    const std::int64_t length = length_of(first->input(0), slice.axis);
    if (length == ir::kUnknown) return false;
    *earlier = compose(*earlier, slice, length);
  }
  write_slice(graph, second, first->input(0), *slices);
  return true;
}

// Before: MatMul(Slice(x), w)    After: Slice(MatMul(x, w))
// For a constant matrix w, and a Slice that spares the last axis. It pays where x is constant too.
bool adjust_slice_and_matmul(Rewriter& graph, Node& product) {
  const Node* slice = Rewriter::sole_producer(product.input(0), "Slice");
  const ir::Tensor* weight = Rewriter::constant(product.input(1));
  if (slice == nullptr || weight == nullptr || weight->rank() != 2) return false;
  const std::optional<int> rank = rank_of(slice->input(0));
  const std::optional<Integers> axes = sorted_axes(sliced_axes(*slice), rank);
  if (!rank || !axes || axes->back() == *rank - 1) return false;
  Value* whole = graph.add("MatMul", {slice->input(0), product.input(1)});
  graph.absorb(product, *slice);
  graph.set_input(product, 0, whole);
  return true;
}

}  // namespace minirt::passes
