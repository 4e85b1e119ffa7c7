#include "support/graph_summary.h"

namespace minirt::cli {

GraphSummary::GraphSummary(const Graph& graph) {
  add(graph.nodes());
  for (const GraphTensor& tensor : graph.tensors()) {
    if (tensor.initializer) weight_bytes += tensor.initializer->size_in_bytes();
  }
}

void GraphSummary::add(const std::vector<NodeInfo>& graph_nodes) {
  nodes += graph_nodes.size();
  for (const NodeInfo& node : graph_nodes) {
    const std::string name = node.domain.empty() ? node.op_type : node.domain + "::" + node.op_type;
    ++operators[name];
    if (!node.is_supported) unsupported.insert(name);
    for (const Attribute& attribute : node.attributes) {
      if (const auto* tensor = std::get_if<Tensor>(&attribute.value)) weight_bytes += tensor->size_in_bytes();
    }
    for (const SubgraphInfo& subgraph : node.subgraphs) add(subgraph.nodes);
  }
}

}  // namespace minirt::cli
