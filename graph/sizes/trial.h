// Follows shapes and shape arithmetic through a graph for one choice of input sizes, and changes nothing in it.
#pragma once

#include <functional>
#include <unordered_map>

#include "ir/semantics.h"
#include "sizes/facts.h"
#include "sizes/patch.h"

namespace minirt::sizes {

using ValueFacts = std::unordered_map<const ir::Value*, Fact>;

class Trial {
 public:
  /// Sees each node before its readers do, and may change what is noted of it.
  using Observer = std::function<void(const ir::Node& node, NodeFacts& facts)>;

  /// Nodes are read as if `patches`, which may grow meanwhile, had been applied.
  Trial(const ir::Semantics& semantics, const Patches& patches, ValueFacts inputs);

  /// An invalid node is noted, and its outputs are unknown. Of an If whose condition is known, one branch is followed.
  GraphFacts run(const ir::Graph& graph, Observer observer = {});

  /// For a node without subgraphs, whose inputs have been reached.
  NodeFacts examine(const ir::Node& node) const;

 private:
  void visit(const ir::Graph& graph);
  NodeFacts enter(const ir::Node& node);
  NodeFacts start(const ir::Node& node) const;
  void compute(const ir::Node& node, NodeFacts& facts) const;
  Fact fact(const ir::Value* value) const;

  const ir::Semantics& semantics_;
  const Patches& patches_;
  Observer observer_;
  ValueFacts values_;
  GraphFacts nodes_;
};

}  // namespace minirt::sizes
