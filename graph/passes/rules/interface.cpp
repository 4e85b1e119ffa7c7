// Passes that change how a model looks from outside: its inputs, outputs and names.
#include <ranges>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "ir/failure.h"
#include "passes/names.h"
#include "passes/rules/rules.h"

namespace minirt::passes {
namespace {

/// The values that depend on constants alone, and the nodes on either side of them.
struct Partition {
  std::vector<Node*> init;
  std::vector<Node*> predict;
  /// The outputs of `init` that the rest needs.
  std::vector<Value*> results;
};

Partition partition(Graph& graph, const ir::Semantics& semantics) {
  Partition parts;
  std::unordered_set<const Node*> is_init;
  for (Node& node : graph.nodes()) {
    bool is_constant = node.subgraphs().empty();
    for (const Value* input : node.inputs()) {
      is_constant &= input == nullptr || input->constant() != nullptr || is_init.contains(input->producer());
    }
    is_constant = is_constant && semantics.is_pure(node);
    if (is_constant) is_init.insert(&node);
    (is_constant ? parts.init : parts.predict).push_back(&node);
  }
  for (Value& value : graph.values()) {
    if (!is_init.contains(value.producer())) continue;
    bool is_needed = false;
    for (const ir::Use& use : value.uses()) is_needed |= !is_init.contains(use.node);
    if (!is_needed) continue;
    if (value.type.dtype != DType::Undefined) value.declared = ir::Declaration{value.type};
    parts.results.push_back(&value);
  }
  return parts;
}

/// Removes `nodes`, and then the constants that nothing uses.
void remove_nodes(Graph& graph, const std::vector<Node*>& nodes) {
  for (Node* node : std::views::reverse(nodes)) graph.remove(*node);
  graph.remove_unused_constants();
}

std::int64_t list_captures(Graph& graph) {
  std::int64_t changed = 0;
  for (Node& node : graph.nodes()) {
    std::vector<std::string> names;
    for (const Value* capture : node.captures()) names.push_back(capture->name);
    if (names.empty()) continue;
    node.attributes.set({"__control_inputs", std::move(names)});
    ++changed;
  }
  for (const Node& node : graph.nodes()) {
    for (const ir::Subgraph& subgraph : node.subgraphs()) changed += list_captures(*subgraph.graph);
  }
  return changed;
}

}  // namespace

// Before: an int64 input x    After: an int32 input x, and a Cast of it to int64
// An input that has a default, or is also an output, stays.
std::int64_t rewrite_input_dtype(ir::Model& model, const ir::Semantics& /*semantics*/) {
  Graph& graph = *model.graph;
  const Node* first = graph.nodes().empty() ? nullptr : &graph.nodes().front();
  const int opset = model.opset();
  std::int64_t changed = 0;
  for (Value* input : graph.inputs()) {
    const bool is_int64 = input->type.kind == ir::ValueKind::Tensor && input->type.dtype == DType::Int64;
    if (!is_int64 || input->initializer || input->is_graph_output() || opset < 6) continue;
    Node& cast = graph.add_node("Cast", opset, {}, first);
    cast.attributes.set({"to", static_cast<int>(DType::Int64)});
    Value* widened = cast.add_output(input->name + "_int64");
    widened->type = input->type;
    input->replace_uses_with(*widened);
    cast.set_input(0, input);
    input->type.dtype = DType::Int32;
    if (input->declared) input->declared->type.dtype = DType::Int32;
    ++changed;
  }
  return changed;
}

// After: inputs input_0, input_1, ... and outputs output_0, output_1, ...
// An input that has a default keeps its name, and a value that is listed twice gets the first of its names.
std::int64_t rename_input_output(ir::Model& model, const ir::Semantics& /*semantics*/) {
  std::unordered_set<const Value*> renamed;
  std::int64_t changed = 0;
  const auto rename = [&](const std::vector<Value*>& values, std::string_view stem) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      Value* value = values[index];
      const bool has_default = value->is_graph_input() && value->initializer;
      if (has_default || !renamed.insert(value).second) continue;
      const std::string former = std::exchange(value->name, ir::text(stem, index));
      changed += former != value->name ? 1 : 0;
    }
  };
  rename(model.graph->inputs(), "input_");
  rename(model.graph->outputs(), "output_");
  return changed;
}

std::int64_t set_unique_name_for_nodes(ir::Model& model, const ir::Semantics& /*semantics*/) {
  return make_node_names_unique(*model.graph, true);
}

// After: If(..., __control_inputs=[the outer values that its subgraphs read])
std::int64_t lift_lexical_references(ir::Model& model, const ir::Semantics& /*semantics*/) {
  return list_captures(*model.graph);
}

// After: only the nodes that depend on constants alone; their results are the outputs
std::int64_t split_init(ir::Model& model, const ir::Semantics& semantics) {
  Graph& graph = *model.graph;
  const Partition parts = partition(graph, semantics);
  graph.set_outputs(parts.results);
  graph.set_inputs({});
  remove_nodes(graph, parts.predict);
  return std::ssize(parts.predict);
}

// After: only the other nodes; those results are further inputs, under the same names
std::int64_t split_predict(ir::Model& model, const ir::Semantics& semantics) {
  Graph& graph = *model.graph;
  const Partition parts = partition(graph, semantics);
  for (Value* result : parts.results) {
    Value& input = graph.add_input(result->name);
    input.type = result->type;
    input.declared = result->declared;
    result->replace_uses_with(input);
  }
  remove_nodes(graph, parts.init);
  return std::ssize(parts.init);
}

}  // namespace minirt::passes
