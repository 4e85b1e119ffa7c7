#include "passes/names.h"

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/failure.h"

namespace minirt::passes {
namespace {

/// Names that are taken, each by one string, which must stay as it is from then on.
class Scope {
 public:
  explicit Scope(const Scope* outer = nullptr) : outer_(outer) {}

  /// Whether `name` was free, or is this very string's already.
  bool claim(const std::string& name) {
    for (const Scope* scope = outer_; scope != nullptr; scope = scope->outer_) {
      if (scope->owners_.contains(name)) return false;
    }
    return owners_.try_emplace(name, &name).first->second == &name;
  }

  /// Appends a number that makes `name` free, and claims it.
  void claim_variant(std::string& name) {
    const std::string stem = name;
    do {
      name = ir::text(stem, "_", ++last_number_);
    } while (!claim(name));
  }

 private:
  const Scope* outer_;
  std::unordered_map<std::string_view, const std::string*> owners_;
  std::int64_t last_number_ = 0;
};

void separate_values(ir::Graph& graph, const Scope* outer) {
  Scope scope(outer);
  for (const ir::Value* input : graph.inputs()) scope.claim(input->name);
  for (const ir::Value* output : graph.outputs()) {
    if (&output->graph() == &graph) scope.claim(output->name);
  }
  std::vector<ir::Value*> clashing;
  for (ir::Value& value : graph.values()) {
    if (!scope.claim(value.name)) clashing.push_back(&value);
  }
  for (ir::Value* value : clashing) scope.claim_variant(value->name);
  for (const ir::Node& node : graph.nodes()) {
    for (const ir::Subgraph& subgraph : node.subgraphs()) separate_values(*subgraph.graph, &scope);
  }
}

}  // namespace

void make_value_names_unique(ir::Graph& graph) { separate_values(graph, nullptr); }

std::int64_t make_node_names_unique(ir::Graph& graph, bool name_all) {
  Scope scope;
  std::vector<ir::Node*> clashing;
  std::int64_t changed = 0;
  for (ir::Node& node : graph.nodes()) {
    if (node.name.empty() ? name_all : !scope.claim(node.name)) clashing.push_back(&node);
    for (const ir::Subgraph& subgraph : node.subgraphs()) changed += make_node_names_unique(*subgraph.graph, name_all);
  }
  for (ir::Node* node : clashing) {
    if (node->name.empty()) node->name = node->op_type;
    scope.claim_variant(node->name);
  }
  return changed + std::ssize(clashing);
}

}  // namespace minirt::passes
