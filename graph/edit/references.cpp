#include "edit/references.h"

#include <algorithm>
#include <charconv>

#include "edit/refusal.h"

namespace minirt::edit {
namespace {

void collect_graphs(ir::Graph& graph, std::vector<ir::Graph*>& graphs) {
  graphs.push_back(&graph);
  for (const ir::Node& node : graph.nodes()) {
    for (const ir::Subgraph& subgraph : node.subgraphs()) collect_graphs(*subgraph.graph, graphs);
  }
}

ir::Graph* enclosing_graph(const ir::Graph& graph) {
  return graph.owner() != nullptr ? &graph.owner()->graph() : nullptr;
}

/// The nodes or values of that name in the main graph or, if it has none, in its subgraphs.
template <typename Item>
std::vector<Item*> items_named(ir::Graph& main, std::string_view name, std::list<Item>& (ir::Graph::*items)()) {
  std::vector<Item*> found;
  for (ir::Graph* graph : all_graphs(main)) {
    for (Item& item : (graph->*items)()) {
      if (item.name == name && !name.empty()) found.push_back(&item);
    }
    if (graph == &main && !found.empty()) break;
  }
  return found;
}

template <typename Item>
Item* only_one(const std::vector<Item*>& items, const char* plural, std::string_view name) {
  if (items.size() > 1) refuse(items.size(), " ", plural, " are named '", name, "'; choose one as Type#k");
  return items.empty() ? nullptr : items.front();
}

ir::Value* tensor_named(ir::Graph& main, std::string_view name) {
  return only_one(items_named<ir::Value>(main, name, &ir::Graph::values), "tensors in subgraphs", name);
}

ir::Node* node_named(ir::Graph& main, std::string_view name) {
  return only_one(items_named<ir::Node>(main, name, &ir::Graph::nodes), "nodes", name);
}

constexpr std::string_view kAll = "#all";

std::vector<ir::Node*> nodes_of_type(ir::Graph& main, std::string_view op_type) {
  std::vector<ir::Node*> nodes;
  for (ir::Graph* graph : all_graphs(main)) {
    for (ir::Node& node : graph->nodes()) {
      if (node.op_type == op_type) nodes.push_back(&node);
    }
  }
  return nodes;
}

/// Null unless `reference` has the form "Type#k".
ir::Node* node_numbered(ir::Graph& main, std::string_view reference) {
  if (reference.ends_with(kAll)) refuse("'", reference, "' cannot stand here, where one node or tensor is meant");
  const std::size_t hash = reference.rfind('#');
  if (hash == std::string_view::npos) return nullptr;
  const char* end = reference.data() + reference.size();
  std::size_t wanted = 0;
  const auto [stop, error] = std::from_chars(reference.data() + hash + 1, end, wanted);
  if (error != std::errc() || stop != end) return nullptr;

  const std::string_view op_type = reference.substr(0, hash);
  const std::vector<ir::Node*> nodes = nodes_of_type(main, op_type);
  const std::size_t count = nodes.size();
  if (wanted < count) return nodes[wanted];
  refuse("there is no ", reference, ": the model has ", count, " ", op_type, count == 1 ? " node" : " nodes",
         count > 0 ? ", counted from 0" : "");
}

}  // namespace

std::vector<ir::Graph*> all_graphs(ir::Graph& graph) {
  std::vector<ir::Graph*> graphs;
  collect_graphs(graph, graphs);
  return graphs;
}

std::vector<ir::Graph*> all_graphs(ir::Model& model) {
  std::vector<ir::Graph*> graphs = all_graphs(*model.graph);
  for (const ir::Function& function : model.functions) collect_graphs(*function.body, graphs);
  return graphs;
}

ir::Node& find_node(ir::Graph& main, std::string_view reference) {
  if (ir::Node* node = node_named(main, reference)) return *node;
  if (const ir::Value* value = tensor_named(main, reference)) {
    if (value->producer() == nullptr) refuse("'", reference, "' is an input or an initializer, not a node");
    return *value->producer();
  }
  if (ir::Node* node = node_numbered(main, reference)) return *node;
  refuse("there is no node '", reference, "'");
}

std::vector<ir::Node*> find_all_of_type(ir::Graph& main, std::string_view reference) {
  if (!reference.ends_with(kAll) || has_node(main, reference) || has_tensor(main, reference)) return {};
  reference.remove_suffix(kAll.size());
  std::vector<ir::Node*> nodes = nodes_of_type(main, reference);
  if (nodes.empty()) refuse("the model has no ", reference, " node");
  return nodes;
}

ir::Value& find_tensor(ir::Graph& main, std::string_view reference) {
  if (ir::Value* value = tensor_named(main, reference)) return *value;
  const ir::Node* node = node_named(main, reference);
  if (node == nullptr) node = node_numbered(main, reference);
  if (node == nullptr || node->output() == nullptr) refuse("there is no tensor '", reference, "'");
  return *node->output();
}

ir::Value& find_visible_tensor(ir::Graph& scope, std::string_view reference) {
  ir::Graph* main = &scope;
  for (ir::Graph* graph = &scope; graph != nullptr; graph = enclosing_graph(*graph)) {
    main = graph;
    for (ir::Value& value : graph->values()) {
      if (value.name == reference) return value;
    }
  }
  ir::Value& value = find_tensor(*main, reference);
  if (!is_within(scope, value.graph())) {
    refuse("tensor '", reference, "' exists only within a subgraph of ", value.graph().owner()->describe());
  }
  return value;
}

bool has_tensor(ir::Graph& main, std::string_view name) {
  return !items_named<ir::Value>(main, name, &ir::Graph::values).empty();
}

bool has_node(ir::Graph& main, std::string_view name) {
  return !items_named<ir::Node>(main, name, &ir::Graph::nodes).empty();
}

UnusedNames::UnusedNames(ir::Graph& main, std::string_view prefix) {
  const auto note = [&](const std::string& name) {
    if (name.starts_with(prefix)) last_suffixes_.try_emplace(name);
  };
  for (const ir::Graph* graph : all_graphs(main)) {
    for (const ir::Value& value : graph->values()) note(value.name);
    for (const ir::Node& node : graph->nodes()) note(node.name);
  }
}

std::string UnusedNames::take(const std::string& wish) {
  std::string name = wish;
  while (!last_suffixes_.try_emplace(name).second) name = ir::text(wish, "_", ++last_suffixes_[wish]);
  return name;
}

bool is_within(const ir::Graph& inner, const ir::Graph& outer) {
  const ir::Graph* graph = &inner;
  while (graph != nullptr && graph != &outer) graph = enclosing_graph(*graph);
  return graph != nullptr;
}

}  // namespace minirt::edit
