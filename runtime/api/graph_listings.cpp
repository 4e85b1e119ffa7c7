// The listings of a public Graph.
#include <algorithm>

#include "api/graph_state.h"
#include "api/load/interface.h"
#include "edit/references.h"
#include "edit/types.h"
#include "onnx/import.h"
#include "ops/plugin/plugin_info.h"

namespace minirt {
namespace {

GraphTensor describe_tensor(const ir::Value* value) {
  GraphTensor tensor;
  if (value == nullptr) return tensor;
  ir::Declaration known = edit::known_type(*value);
  tensor.name = value->name;
  tensor.dtype = known.type.dtype;
  runtime::describe_kind(known.type.kind, tensor);
  if (known.type.shape) tensor.shape.emplace(known.type.shape->begin(), known.type.shape->end());
  tensor.dimension_names = std::move(known.dimension_names);
  tensor.dimension_names.resize(tensor.shape ? tensor.shape->size() : 0);
  for (std::size_t axis = 0; axis < tensor.dimension_names.size(); ++axis) {
    if ((*tensor.shape)[axis] != ir::kUnknown) tensor.dimension_names[axis].clear();
  }
  tensor.has_default = value->is_graph_input() && (value->initializer || !value->carried.empty());
  if (value->initializer) tensor.initializer = Internals::to_public(*value->initializer);
  return tensor;
}

std::vector<GraphTensor> describe_tensors(const std::vector<ir::Value*>& values) {
  std::vector<GraphTensor> tensors(values.size());
  std::transform(values.begin(), values.end(), tensors.begin(), describe_tensor);
  return tensors;
}

AttributeValue describe_value(const ir::Attribute& attribute) {
  switch (attribute.kind) {
    case ir::AttributeKind::Int:
      return attribute.ints.front();
    case ir::AttributeKind::Float:
      return double{attribute.floats.front()};
    case ir::AttributeKind::String:
      return attribute.strings.front();
    case ir::AttributeKind::Tensor:
      return Internals::to_public(attribute.tensors.front());
    case ir::AttributeKind::Ints:
      return attribute.ints;
    case ir::AttributeKind::Floats:
      return attribute.floats;
    case ir::AttributeKind::Strings:
      return attribute.strings;
    default:
      return {};
  }
}

std::vector<Attribute> describe_attributes(const ir::Attributes& attributes) {
  std::vector<Attribute> list;
  for (const ir::Attribute& attribute : attributes) list.push_back({attribute.name, describe_value(attribute)});
  return list;
}

/// A `Plugin` node stands for the operator that it names, which only creating it looks up.
bool knows_plugin_name(const ir::Node& node, const runtime::Registry& registry) {
  try {
    registry.create(node);
    return true;
  } catch (const ir::Failure& failure) {
    return failure.error().code != ErrorCode::Unsupported;
  }
}

bool is_supported(const ir::Node& node, const ir::Model& model, const runtime::Registry& registry) {
  if (registry.has(node.domain, node.op_type, node.opset)) {
    return !node.is("Plugin") || knows_plugin_name(node, registry);
  }
  return std::any_of(model.functions.begin(), model.functions.end(), [&](const ir::Function& function) {
    return function.name == node.op_type && function.domain == node.domain && function.overload == node.overload;
  });
}

std::vector<NodeInfo> describe_nodes(const ir::Graph& graph, const ir::Model& model,
                                     const runtime::Registry& registry) {
  std::vector<NodeInfo> nodes;
  nodes.reserve(graph.nodes().size());
  for (const ir::Node& node : graph.nodes()) {
    nodes.push_back({node.name, node.domain, node.op_type, node.opset, describe_tensors(node.inputs()),
                     describe_tensors(node.outputs()), describe_attributes(node.attributes)});
    NodeInfo& info = nodes.back();
    info.is_supported = is_supported(node, model, registry);
    for (const auto& [attribute, body] : node.subgraphs()) {
      info.subgraphs.push_back({attribute, describe_tensors(body->inputs()), describe_tensors(body->outputs()),
                                describe_nodes(*body, model, registry)});
    }
  }
  return nodes;
}

}  // namespace

Result<std::vector<Attribute>> plugin_info_attributes(const std::string& info) {
  return guarded("", [&] { return describe_attributes(runtime::parse_plugin_info(info)); });
}

std::vector<OpsetInfo> Graph::opsets() const {
  std::vector<OpsetInfo> list;
  for (const auto& [domain, version] : state_->current().opsets) list.push_back({domain, version});
  return list;
}

Result<std::vector<MetadataEntry>> Graph::metadata() const {
  return state_->run([](edit::Editor& editor) {
    std::vector<MetadataEntry> entries;
    for (auto& [key, value] : onnx::read_metadata(editor.current()))
      entries.push_back({std::move(key), std::move(value)});
    return entries;
  });
}

std::vector<GraphTensor> Graph::inputs() const { return describe_tensors(state_->current().graph->inputs()); }

std::vector<GraphTensor> Graph::outputs() const { return describe_tensors(state_->current().graph->outputs()); }

std::vector<NodeInfo> Graph::nodes() const {
  const ir::Model& model = state_->current();
  return describe_nodes(*model.graph, model, state_->settings.registry);
}

std::vector<GraphTensor> Graph::tensors() const {
  std::vector<GraphTensor> list;
  for (const ir::Graph* graph : edit::all_graphs(*state_->current().graph)) {
    for (const ir::Value& value : graph->values()) list.push_back(describe_tensor(&value));
  }
  return list;
}

}  // namespace minirt
