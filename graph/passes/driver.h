// Runs rules over a model until none fires.
#pragma once

#include <span>
#include <string_view>

#include "passes/rewriter.h"
#include "passes/simplify.h"

namespace minirt::passes {

/// Several rules may share a name.
struct Rule {
  std::string_view name;
  /// The op_types that `on_node` is given, between spaces: "Add Mul". One outside the standard domain is written
  /// "domain.Type". Empty means every node.
  std::string_view op_types;
  /// Returns whether it changed anything. Rules are tried in order, and from the first again after a change.
  bool (*on_node)(Rewriter& graph, Node& node) = nullptr;
  /// Instead, for work that needs an overview: called for the main graph and each subgraph after every sweep.
  void (*on_graph)(Rewriter& rewriter, Graph& graph) = nullptr;
  /// It cannot fire unless the graph also holds one of these op_types, which lets a reduced build leave it out.
  std::string_view needs = {};
};

/// Sweeps over the nodes in order, subgraphs included, in near-linear time. Types must have been inferred, and are kept
/// current. Rules named in `options.skip` are left out; `options.passes` is not read.
/// Rules that make private operators, which hide what they do, need the `exactness` of the model from before.
Report rewrite(ir::Model& model, const ir::Semantics& semantics, std::span<const Rule> rules, const Options& options,
               Exactness* exactness = nullptr);

}  // namespace minirt::passes
