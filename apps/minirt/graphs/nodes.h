// Looks at the nodes of a Graph.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "minirt/graph.hpp"

namespace minirt::cli {

/// Visits the nodes of subgraphs too.
void for_each_node(const std::vector<NodeInfo>& nodes, const std::function<void(const NodeInfo&)>& visit);

/// The names by which --keep-fp32 finds a node: its own, and those of its outputs.
std::set<std::string> node_names(const Graph& graph);

bool is_plugin_node(const NodeInfo& node);
/// The value of a string attribute, or "".
std::string string_attribute(const NodeInfo& node, const std::string& name);

/// "Conv", "my_ops::fps", "Plugin(MYSELU)".
std::string operator_name(const NodeInfo& node);
/// The name under which plans and messages know it.
const std::string& display_name(const NodeInfo& node);
/// "node 'stem/conv' (Conv)".
std::string describe(const NodeInfo& node);

}  // namespace minirt::cli
