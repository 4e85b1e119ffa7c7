#include "passes/driver.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/failure.h"
#include "passes/names.h"
#include "passes/queries.h"
#include "passes/types.h"

namespace minirt::passes {
namespace {

// Every rewrite leaves a correct graph, so rules that undo each other are simply stopped.
constexpr int kMaxRounds = 32;
constexpr int kMaxRewritesOfOneNode = 64;
constexpr std::size_t kMaxNodesAddedForOne = 1'000'000;

}  // namespace

class Driver {
 public:
  Driver(ir::Model& model, const ir::Semantics& semantics, std::span<const Rule> rules, const Options& options,
         Exactness* exactness)
      : model_(model), rewriter_(model, semantics, options, exactness) {
    for (const Rule& rule : rules) {
      if (std::find(options.skip.begin(), options.skip.end(), rule.name) == options.skip.end()) rules_.push_back(&rule);
    }
  }

  Report run() {
    for (int round = 0; round < kMaxRounds; ++round) {
      const std::size_t commits = rewriter_.commits_;
      sweep(*model_.graph);
      rewriter_.erase_retired();
      for (const Rule* rule : rules_) {
        if (rule->on_graph == nullptr) continue;
        apply_to_graphs(*rule, *model_.graph);
        rewriter_.erase_retired();
      }
      if (rewriter_.commits_ == commits) break;
    }
    if (rewriter_.commits_ > 0) {
      make_value_names_unique(*model_.graph);
      if (rewriter_.purpose() == Purpose::File) make_node_names_unique(*model_.graph, false);
    }
    return std::move(report_);
  }

 private:
  struct Visit {
    Node* node;
    int rewrites_left;
  };

  /// After a rewrite the nodes that it added come next, and then the same node again.
  void sweep(Graph& graph) {
    std::vector<Visit> pending;
    for (Node& next : graph.nodes()) {
      pending.push_back({&next, kMaxRewritesOfOneNode});
      std::size_t added = 0;
      while (!pending.empty()) {
        const auto [node, rewrites_left] = pending.back();
        pending.pop_back();
        if (node->is_removed()) continue;
        refresh(*node);
        if (rewrites_left == 0 || added > kMaxNodesAddedForOne || !apply_first_rule(*node)) continue;
        pending.push_back({node, rewrites_left - 1});
        for (; !rewriter_.added_.empty(); rewriter_.added_.pop_back(), ++added) {
          pending.push_back({rewriter_.added_.back(), rewrites_left - 1});
        }
      }
    }
  }

  void refresh(Node& node) {
    for (const ir::Subgraph& subgraph : node.subgraphs()) {
      const std::vector<Value*>& inputs = subgraph.graph->inputs();
      for (std::size_t index = 0; index < inputs.size(); ++index) {
        rewriter_.refine_type(*inputs[index], body_input_type(node, index));
      }
      sweep(*subgraph.graph);
    }
    if (rewriter_.stale_.erase(&node) != 0) rewriter_.update_types(node);
  }

  bool apply_first_rule(Node& node) {
    const std::vector<const Rule*>& rules = rules_for(node);
    if (rules.empty()) return false;
    former_inputs_ = node.inputs();
    for (const Rule* rule : rules) {
      if (!fires(*rule, node)) continue;
      for (Value* input : former_inputs_) rewriter_.release(input);
      rewriter_.stale_.insert(&node);
      rewriter_.release(node);
      rewriter_.commit();
      report_.add(rule->name, 1);
      return true;
    }
    return false;
  }

  bool fires(const Rule& rule, Node& node) {
    rewriter_.insert_before(node);
    try {
      return rule.on_node(rewriter_, node);
    } catch (const ir::Failure&) {
      rethrow_unless_excused(node, rewriter_.purpose());
      return false;
    }
  }

  const std::vector<const Rule*>& rules_for(const Node& node) {
    const auto [entry, is_new] =
        rules_by_type_.try_emplace(node.domain.empty() ? node.op_type : node.domain + "." + node.op_type);
    if (is_new) {
      for (const Rule* rule : rules_) {
        if (rule->on_node != nullptr && (rule->op_types.empty() || lists(rule->op_types, entry->first))) {
          entry->second.push_back(rule);
        }
      }
    }
    return entry->second;
  }

  void apply_to_graphs(const Rule& rule, Graph& graph) {
    for (const Node& node : graph.nodes()) {
      if (node.is_removed()) continue;
      for (const ir::Subgraph& subgraph : node.subgraphs()) apply_to_graphs(rule, *subgraph.graph);
    }
    const std::size_t commits = rewriter_.commits_;
    rule.on_graph(rewriter_, graph);
    report_.add(rule.name, static_cast<std::int64_t>(rewriter_.commits_ - commits));
  }

  ir::Model& model_;
  Rewriter rewriter_;
  std::vector<const Rule*> rules_;
  std::unordered_map<std::string, std::vector<const Rule*>> rules_by_type_;
  std::vector<Value*> former_inputs_;
  Report report_;
};

Report rewrite(ir::Model& model, const ir::Semantics& semantics, std::span<const Rule> rules, const Options& options,
               Exactness* exactness) {
  return Driver(model, semantics, rules, options, exactness).run();
}

}  // namespace minirt::passes
