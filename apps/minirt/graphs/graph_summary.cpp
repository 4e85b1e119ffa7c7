// Counts a graph's operators and weights.
#include "graphs/graph_summary.h"

#include "graphs/nodes.h"

namespace minirt::cli {

GraphSummary::GraphSummary(const Graph& graph) {
  for_each_node(graph.nodes(), [this](const NodeInfo& node) {
    ++nodes;
    ++operators[operator_name(node)];
    if (!node.is_supported) unsupported.insert(operator_name(node));
    for (const Attribute& attribute : node.attributes) {
      if (const auto* tensor = std::get_if<Tensor>(&attribute.value)) weight_bytes += tensor->size_in_bytes();
    }
  });
  for (const GraphTensor& tensor : graph.tensors()) {
    if (tensor.initializer) weight_bytes += tensor.initializer->size_in_bytes();
  }
}

}  // namespace minirt::cli
