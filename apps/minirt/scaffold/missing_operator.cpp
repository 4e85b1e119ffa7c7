// Groups the nodes that cannot run by the operator that they need.
#include "scaffold/missing_operator.h"

#include <algorithm>

#include "graphs/nodes.h"
#include "scaffold/source_text.h"
#include "terminal/failure.h"

namespace minirt::cli {
namespace {

std::vector<Attribute> attributes_behind_plugin(const NodeInfo& node) {
  std::vector<Attribute> attributes = unwrap(plugin_info_attributes(string_attribute(node, "info")));
  for (const Attribute& own : node.attributes) {
    if (own.name == "name" || own.name == "info") continue;
    std::erase_if(attributes, [&](const Attribute& other) { return other.name == own.name; });
    attributes.push_back(own);
  }
  return attributes;
}

}  // namespace

std::vector<MissingOperator> find_missing_operators(const Graph& graph) {
  std::vector<MissingOperator> missing;
  std::set<std::string> identifiers{"plugin"};  // The project's own file.
  for_each_node(graph.nodes(), [&](const NodeInfo& node) {
    if (node.is_supported) return;
    const std::string name = is_plugin_node(node) ? string_attribute(node, "name") : node.op_type;
    auto found = std::ranges::find_if(
        missing, [&](const MissingOperator& other) { return other.domain == node.domain && other.name == name; });
    if (found == missing.end()) {
      const std::string identifier = claim_name(snake_case(name, "operator"), identifiers);
      found = missing.insert(found, {node.domain, name, operator_name(node), identifier});
    }
    found->nodes.push_back(node);
    if (is_plugin_node(node)) found->nodes.back().attributes = attributes_behind_plugin(node);
  });
  return missing;
}

}  // namespace minirt::cli
