// Joins the query, key and value projections of attention into one product.
//
// Before: q = MatMul(x, Wq) + Bq, k = MatMul(x, Wk) + Bk, v = MatMul(x, Wv) + Bv, each bias optional
// After:  q, k, v = Split(MatMul(x, [Wq Wk Wv]) + [Bq Bk Bv])
#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "ir/dtype.h"
#include "passes/queries.h"
#include "passes/rules/rules.h"

namespace minirt::passes {
namespace {

constexpr std::size_t kProjections = 3;
/// A weight that several layers share would be copied for each.
constexpr std::size_t kMostSharedBytes = std::size_t{64} << 10U;
constexpr ListOperand kSplit{"split", 13};

struct Projection {
  Node* product;
  const ir::Tensor* weight;
  /// Null without a bias.
  const ir::Tensor* bias = nullptr;
  Value* result;

  std::int64_t width() const { return weight->shape()[1]; }
};

using Projections = std::vector<Projection>;

std::optional<Projection> projection_of(Node& node) {
  const ir::Tensor* weight = node.is("MatMul") ? Rewriter::constant(node.input(1)) : nullptr;
  if (weight == nullptr || weight->rank() != 2 || weight->size() == 0 || !ir::kFloats.contains(weight->dtype()) ||
      node.input(0) == nullptr || node.output() == nullptr || !node.is_used()) {
    return std::nullopt;
  }
  if (weight->size_in_bytes() > kMostSharedBytes && node.input(1)->uses().size() > 1) return std::nullopt;
  Projection projection{.product = &node, .weight = weight, .result = node.output()};
  const Node* add = Rewriter::sole_consumer(node.output());
  if (add == nullptr || !add->is("Add") || add->opset < kNumpyBroadcasting || add->output() == nullptr) {
    return projection;
  }
  const ir::Tensor* bias = Rewriter::constant(add->input(add->input(0) == node.output() ? 1 : 0));
  if (bias != nullptr && bias->dtype() == weight->dtype() && bias->shape() == ir::Shape{projection.width()}) {
    projection.bias = bias;
    projection.result = add->output();
  }
  return projection;
}

/// Puts one part of each projection side by side, with zeros for those that lack it.
ir::Tensor join(const Projections& group, const ir::Tensor* Projection::* part, const ir::Shape& shape) {
  ir::Tensor joined(group.front().weight->dtype(), shape);
  std::byte* target = joined.bytes();
  for (std::int64_t row = 0; row < joined.size() / shape.back(); ++row) {
    for (const Projection& projection : group) {
      const std::size_t bytes = projection.width() * dtype_size(joined.dtype());
      if (const ir::Tensor* source = projection.*part) {
        std::memcpy(target, source->bytes() + row * bytes, bytes);
      } else {
        std::memset(target, 0, bytes);
      }
      target += bytes;
    }
  }
  return joined;
}

bool fuse(Rewriter& graph, const Projections& group) {
  Node& first = *group.front().product;
  const ir::Tensor& like = *group.front().weight;
  const std::optional<int> rank = rank_of(first.output());
  if (!rank && first.opset < 11) return false;  // Split counts from the back only since then.
  Integers widths;
  std::vector<Value*> weights;
  std::int64_t width = 0;
  for (const Projection& projection : group) {
    if (projection.weight->dtype() != like.dtype() || projection.weight->shape()[0] != like.shape()[0]) return false;
    widths.push_back(projection.width());
    weights.push_back(projection.product->input(1));
    width += projection.width();
  }
  const ir::Shape shape{like.shape()[0], width};
  if (!graph.reserve_constants(ir::size_in_bytes(like.dtype(), shape), weights)) return false;

  graph.insert_before(first);
  const std::string name = weights.front()->name + "_qkv";
  Value* joined =
      graph.add("MatMul", {first.input(0), graph.add_constant(join(group, &Projection::weight, shape), name)});
  if (std::any_of(group.begin(), group.end(), [](const Projection& entry) { return entry.bias != nullptr; })) {
    joined = graph.add("Add", {joined, graph.add_constant(join(group, &Projection::bias, {width}), name + "_bias")});
  }
  std::vector<Value*> inputs{joined};
  ir::Attributes attributes{{"axis", rank ? *rank - 1 : -1}};
  if (first.opset < kSplit.input_since) {
    attributes.set({kSplit.attribute, widths});
  } else {
    inputs.push_back(graph.add_constant(ir::Tensor::int64_list(widths), kSplit.attribute));
  }
  const Node& split = graph.add_node("Split", std::move(inputs), std::move(attributes), group.size());
  for (std::size_t index = 0; index < group.size(); ++index) {
    split.output(index)->name = group[index].result->name;
    graph.forward(*group[index].result, *split.output(index));
  }
  return true;
}

}  // namespace

void fuse_qkv(Rewriter& rewriter, Graph& graph) {
  std::vector<Projections> groups;
  std::unordered_map<const Value*, std::size_t> group_of_input;
  for (Node& node : graph.nodes()) {
    const std::optional<Projection> projection = projection_of(node);
    if (!projection) continue;
    const std::size_t index = group_of_input.try_emplace(node.input(0), groups.size()).first->second;
    groups.resize(std::max(groups.size(), index + 1));
    groups[index].push_back(*projection);
  }
  for (const Projections& group : groups) {
    if (group.size() >= kProjections && fuse(rewriter, group)) rewriter.commit();
  }
}

}  // namespace minirt::passes
