// Copies the contents of one graph into another.
#pragma once

#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ir/graph.h"

namespace minirt::passes {

/// Edges to values outside the source stay as they are. Removed nodes and unused initializers are left behind.
class GraphCopier {
 public:
  /// `prefix` goes ahead of the name of every copy that has one.
  explicit GraphCopier(std::string prefix = {}) : prefix_(std::move(prefix)) {}

  /// Has the copies read `target`, which may be null, where the source reads `source`.
  void bind(const ir::Value& source, ir::Value* target) { copies_[&source] = target; }

  /// Fills an empty graph.
  void copy(const ir::Graph& source, ir::Graph& target);
  /// Puts copies of the initializers and nodes ahead of `before`, and gives those of the outputs. The inputs must
  /// have been bound.
  std::vector<ir::Value*> splice(const ir::Graph& source, const ir::Node& before);

  /// Every node made so far, those in subgraphs included.
  const std::vector<ir::Node*>& nodes() const { return nodes_; }

 private:
  void copy_contents(const ir::Graph& source, ir::Graph& target, const ir::Node* before);
  void copy_node(const ir::Node& source, ir::Graph& graph, const ir::Node* before);
  void copy_value(const ir::Value& source, ir::Value& target);
  std::vector<ir::Value*> copies_of(std::vector<ir::Value*> values) const;

  std::string prefix_;
  std::unordered_map<const ir::Value*, ir::Value*> copies_;
  std::vector<ir::Node*> nodes_;
};

}  // namespace minirt::passes
