// Graph::sort_topologically().
#include <algorithm>
#include <unordered_map>

#include "ir/failure.h"
#include "ir/graph.h"

namespace minirt::ir {
namespace {

/// A node on the path of the search, and the values that it still waits for, last first.
struct Visit {
  explicit Visit(Node& visited) : node(&visited), pending(visited.captures()) {
    pending.insert(pending.begin(), visited.inputs().begin(), visited.inputs().end());
    std::reverse(pending.begin(), pending.end());
  }

  Node* node;
  std::vector<Value*> pending;
};

/// `path` ends in a node that reads `value`, whose producer is on the path too.
[[noreturn]] void fail_on_cycle(const std::vector<Visit>& path, const Value& value) {
  fail(ErrorCode::InvalidModel, "the graph has a cycle: ", path.back().node->describe(), " reads '", value.name,
       "' from ", value.producer()->describe(), ", which depends on it");
}

/// Depth first, so that a node moves only if an earlier one needs it. The stack is explicit, as chains are long.
std::vector<Node*> running_order(Graph& graph) {
  std::vector<Node*> order;
  std::unordered_map<const Node*, bool> is_placed(graph.nodes().size());
  std::vector<Visit> path;
  for (Node& root : graph.nodes()) {
    if (is_placed.emplace(&root, false).second) path.emplace_back(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.pending.empty()) {
        is_placed[visit.node] = true;
        order.push_back(visit.node);
        path.pop_back();
        continue;
      }
      const Value* value = visit.pending.back();
      visit.pending.pop_back();
      if (value == nullptr || value->producer() == nullptr || &value->graph() != &graph) continue;
      const auto [state, is_new] = is_placed.emplace(value->producer(), false);
      if (is_new) {
        path.emplace_back(*value->producer());
      } else if (!state->second) {
        fail_on_cycle(path, *value);
      }
    }
  }
  return order;
}

}  // namespace

void Graph::sort_topologically() {
  for (const Node* node : running_order(*this)) {
    nodes_.splice(nodes_.end(), nodes_, node->position_);
    for (const Subgraph& subgraph : node->subgraphs()) subgraph.graph->sort_topologically();
  }
}

}  // namespace minirt::ir
