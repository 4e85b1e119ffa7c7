// Copies the contents of one graph into another.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ir/graph.h"

namespace minirt::ir {

/// The source must be sorted. Edges to values outside it stay as they are. Removed nodes and unused initializers are
/// left behind.
class GraphCopier {
 public:
  /// A copy of a graph that lies within no other, unused initializers included.
  static std::unique_ptr<Graph> clone(const Graph& source);

  /// `prefix` goes ahead of the name of every copy that has one.
  explicit GraphCopier(std::string prefix = {}) : prefix_(std::move(prefix)) {}

  /// Has the copies read `target`, which may be null, where the source reads `source`.
  void bind(const Value& source, Value* target) { copies_[&source] = target; }

  /// Fills an empty graph.
  void copy(const Graph& source, Graph& target);
  /// Puts copies of the initializers and nodes ahead of `before`, and gives those of the outputs. The inputs must
  /// have been bound.
  std::vector<Value*> splice(const Graph& source, const Node& before);

  /// Every node made so far, those in subgraphs included.
  const std::vector<Node*>& nodes() const { return nodes_; }

 private:
  void copy_contents(const Graph& source, Graph& target, const Node* before);
  void copy_node(const Node& source, Graph& graph, const Node* before);
  void copy_value(const Value& source, Value& target);
  std::vector<Value*> copies_of(std::vector<Value*> values) const;

  std::string prefix_;
  bool is_cloning_ = false;
  std::unordered_map<const Value*, Value*> copies_;
  std::vector<Node*> nodes_;
};

}  // namespace minirt::ir
