// Decides which convolutions may use Winograd's algorithm.

#include <unordered_set>

#include "compile/lowering/epilogue.h"
#include "ir/dtype.h"
#include "ops/nn/fused_requant.h"
#include "ops/operator.h"

namespace minirt::runtime::lowering {
namespace {

/// Whether the last bits of the input can change the result by a whole step.
bool rounds(const Node& node) {
  for (const char* op_type : {"Requant", "QuantizeLinear", "DynamicQuantizeLinear", "Floor", "Ceil", "Round", "Sign"}) {
    if (node.op_type == op_type) return true;
  }
  return (node.is("Cast") || node.is("CastLike")) && is_float(node.input(0)) && node.output() != nullptr &&
         !ir::kFloats.contains(node.output()->type.dtype);
}

void collect_nodes(ir::Graph& graph, std::vector<Node*>& nodes) {
  for (Node& node : graph.nodes()) {
    nodes.push_back(&node);
    for (const ir::Subgraph& subgraph : node.subgraphs()) collect_nodes(*subgraph.graph, nodes);
  }
}

/// The nodes whose results reach one that rounds.
std::unordered_set<const Node*> ahead_of_rounding(const std::vector<Node*>& nodes) {
  std::unordered_set<const Node*> reached;
  std::vector<const Node*> pending;
  const auto reach = [&](const Value* value) {
    if (value == nullptr) return;
    // A body's input comes from the node that holds the body.
    const Node* source = value->is_graph_input() ? value->graph().owner() : value->producer();
    if (source != nullptr && reached.insert(source).second) pending.push_back(source);
  };
  for (const Node* node : nodes) {
    if (rounds(*node)) reach(node->input(0));
    if (has_fused_requant(*node)) reach(node->output());
  }
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    if (node->is("Shape") || node->is("Size")) continue;
    for (const Value* input : node->inputs()) reach(input);
    for (const ir::Subgraph& subgraph : node->subgraphs()) {
      for (const Value* output : subgraph.graph->outputs()) reach(output);
    }
  }
  return reached;
}

}  // namespace

// Before: Conv(x, w)    After: ConvFused(x, w, allow_winograd = 1), unless its result is rounded later on.
void allow_winograd(Rewriter& rewriter, ir::Graph& graph) {
  if (graph.owner() != nullptr) return;
  std::vector<Node*> nodes;
  collect_nodes(graph, nodes);
  const std::unordered_set<const Node*> exact = ahead_of_rounding(nodes);
  for (Node* node : nodes) {
    std::optional<Product> product = exact.contains(node) ? std::nullopt : Product::of(rewriter, node);
    if (!product || product->op_type != "Conv" || product->attributes.has("allow_winograd")) continue;
    product->attributes.set({"allow_winograd", 1});
    rewriter.replace(*node, product->fused_op_type(), product->fused_inputs(), product->fused_attributes(),
                     kPrivateDomain);
    rewriter.commit();
  }
}

}  // namespace minirt::runtime::lowering
