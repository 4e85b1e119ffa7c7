// Walks and names nodes.
#include "graphs/nodes.h"

#include <algorithm>

#include "terminal/text.h"

namespace minirt::cli {

void for_each_node(const std::vector<NodeInfo>& nodes, const std::function<void(const NodeInfo&)>& visit) {
  for (const NodeInfo& node : nodes) {
    visit(node);
    for (const SubgraphInfo& subgraph : node.subgraphs) for_each_node(subgraph.nodes, visit);
  }
}

std::set<std::string> node_names(const Graph& graph) {
  std::set<std::string> names;
  for_each_node(graph.nodes(), [&](const NodeInfo& node) {
    names.insert(node.name);
    for (const GraphTensor& output : node.outputs) names.insert(output.name);
  });
  return names;
}

bool is_plugin_node(const NodeInfo& node) { return node.domain.empty() && node.op_type == "Plugin"; }

std::string string_attribute(const NodeInfo& node, const std::string& name) {
  for (const Attribute& attribute : node.attributes) {
    const auto* text = std::get_if<std::string>(&attribute.value);
    if (attribute.name == name && text != nullptr) return *text;
  }
  return "";
}

std::string operator_name(const NodeInfo& node) {
  if (is_plugin_node(node)) return "Plugin(" + string_attribute(node, "name") + ")";
  return node.domain.empty() ? node.op_type : node.domain + "::" + node.op_type;
}

const std::string& display_name(const NodeInfo& node) {
  const auto named = std::ranges::find_if(node.outputs, [](const GraphTensor& output) { return !output.name.empty(); });
  return node.name.empty() && named != node.outputs.end() ? named->name : node.name;
}

std::string describe(const NodeInfo& node) {
  return "node " + in_quotes(display_name(node)) + " (" + printable(node.op_type) + ")";
}

}  // namespace minirt::cli
