#include "onnx/graph_writer.h"

#include <algorithm>
#include <unordered_set>

#include "ir/failure.h"
#include "onnx/attribute_proto.h"
#include "onnx/value_info.h"
#include "onnx/wire.h"

namespace minirt::onnx {
namespace {

bool has_initializer(const ir::Value& value) {
  return value.producer() == nullptr && (value.initializer || !value.carried.empty());
}

bool is_defined(const ir::Value& value) {
  return value.producer() != nullptr || value.is_graph_input() || has_initializer(value);
}

/// A constant states its type itself.
bool needs_value_info(const ir::Value& value) {
  if (value.is_graph_input() || !is_defined(value)) return false;
  return value.declared || (value.producer() != nullptr && value.type.dtype != DType::Undefined);
}

}  // namespace

/// Outputs and inputs come first, so it is the others that give way.
void GraphWriter::name_values(const ir::Graph& graph) {
  std::vector<const ir::Value*> values;
  std::vector<std::string> wishes;
  const auto add = [&](const ir::Value& value) {
    if (&value.graph() != &graph || !is_defined(value) || !names_.emplace(&value, "").second) return;
    values.push_back(&value);
    wishes.push_back(value.name);
  };
  for (const ir::Value* output : graph.outputs()) add(*output);
  for (const ir::Value* input : graph.inputs()) add(*input);
  const std::size_t interface_size = graph.owner() == nullptr ? values.size() : 0;
  for (const ir::Value& value : graph.values()) add(value);

  std::vector<std::string> names = scopes_.claim_all(wishes);
  for (std::size_t i = 0; i < values.size(); ++i) {
    ir::require(i >= interface_size || names[i] == wishes[i], "two of the graph's inputs and outputs are named '",
                wishes[i], "'");
    names_[values[i]] = std::move(names[i]);
  }
}

std::string GraphWriter::name_of(const ir::Value* value) const {
  if (value == nullptr) return {};
  const auto found = names_.find(value);
  ir::require(found != names_.end(), "tensor '", value->name, "' is used but not defined");
  return found->second;
}

/// Other runtimes want each output of a subgraph to be a tensor of its own, so a captured or repeated one is copied.
std::vector<std::string> GraphWriter::name_outputs(const ir::Graph& graph, NodeMessages& nodes) {
  std::vector<std::string> names;
  std::unordered_set<const ir::Value*> listed;
  for (const ir::Value* output : graph.outputs()) {
    names.push_back(name_of(output));
    if (graph.owner() == nullptr || (&output->graph() == &graph && listed.insert(output).second)) continue;
    proto::NodeProto& identity = *nodes.Add();
    identity.set_op_type("Identity");
    identity.add_input(names.back());
    names.back() = scopes_.claim(names.back());
    identity.add_output(names.back());
  }
  return names;
}

void GraphWriter::write_graph(const ir::Graph& graph, proto::GraphProto& message) {
  merge_fields(graph.carried, message);
  message.set_name(graph.name.empty() ? "graph" : graph.name);
  scopes_.open();
  name_values(graph);
  const auto write_info = [](const ir::Value& value, const std::string& name, proto::ValueInfoProto& info) {
    write_value_info(value.declared, value.type, info);
    info.set_name(name);
  };

  for (const ir::Value* input : graph.inputs()) write_info(*input, name_of(input), *message.add_input());
  write_nodes(graph, *message.mutable_node());
  const std::vector<std::string> output_names = name_outputs(graph, *message.mutable_node());
  for (std::size_t i = 0; i < output_names.size(); ++i) {
    write_info(*graph.outputs()[i], output_names[i], *message.add_output());
  }
  const std::unordered_set<const ir::Value*> outputs(graph.outputs().begin(), graph.outputs().end());
  for (const ir::Value& value : graph.values()) {
    if (has_initializer(value)) write_initializer(value, *message.add_initializer());
    if (needs_value_info(value) && !outputs.contains(&value)) {
      write_info(value, name_of(&value), *message.add_value_info());
    }
  }
  scopes_.close();
}

void GraphWriter::write_body(const ir::Graph& body, proto::FunctionProto& message) {
  name_values(body);
  for (const ir::Value* input : body.inputs()) message.add_input(name_of(input));
  write_nodes(body, *message.mutable_node());
  for (const ir::Value* output : body.outputs()) message.add_output(name_of(output));
}

void GraphWriter::write_initializer(const ir::Value& value, proto::TensorProto& message) {
  merge_fields(value.carried, message);
  message.set_name(name_of(&value));
  if (value.initializer) {
    tensors_.add(*value.initializer, message);
  } else {
    tensors_.add_carried(message);
  }
  wrote_constant_ = wrote_constant_ || !value.is_graph_input();
}

void GraphWriter::write_nodes(const ir::Graph& graph, NodeMessages& messages) {
  std::vector<std::string> wishes;
  for (const ir::Node& node : graph.nodes()) {
    if (!node.name.empty()) wishes.push_back(node.name);
  }
  const std::vector<std::string> names = NameScopes().claim_all(wishes);
  auto next_name = names.begin();
  for (const ir::Node& node : graph.nodes()) {
    proto::NodeProto& message = *messages.Add();
    write_node(node, message);
    if (!node.name.empty()) message.set_name(*next_name++);
  }
}

void GraphWriter::write_node(const ir::Node& node, proto::NodeProto& message) {
  merge_fields(node.carried, message);
  if (!node.overload.empty()) merge_fields(encode_field(kNodeOverloadField, node.overload), message);
  message.set_op_type(node.op_type);
  if (!node.domain.empty()) message.set_domain(node.domain);
  use_opset(node.domain, node.opset);
  for (const ir::Value* input : node.inputs()) message.add_input(name_of(input));
  for (const ir::Value* output : node.outputs()) message.add_output(name_of(output));
  const auto write_tensor = [&](const ir::Tensor& tensor, proto::TensorProto& target) { tensors_.add(tensor, target); };
  for (const ir::Attribute& attribute : node.attributes) {
    write_attribute(attribute, write_tensor, *message.add_attribute());
  }
  for (const ir::Subgraph& subgraph : node.subgraphs()) write_subgraph(subgraph, message);
}

/// An Opaque attribute of the same name, which is written by now, holds the rest of what the file said.
void GraphWriter::write_subgraph(const ir::Subgraph& subgraph, proto::NodeProto& message) {
  auto& attributes = *message.mutable_attribute();
  const auto found = std::find_if(attributes.begin(), attributes.end(),
                                  [&](const proto::AttributeProto& old) { return old.name() == subgraph.attribute; });
  proto::AttributeProto& attribute = found != attributes.end() ? *found : *attributes.Add();
  if (attribute.type() == proto::AttributeProto::GRAPHS) return write_graph(*subgraph.graph, *attribute.add_graphs());
  attribute.set_name(subgraph.attribute);
  attribute.set_type(proto::AttributeProto::GRAPH);
  write_graph(*subgraph.graph, *attribute.mutable_g());
}

void GraphWriter::use_opset(const std::string& domain, int version) {
  const auto is_domain = [&](const ir::OpsetImport& entry) { return entry.domain == domain; };
  if (std::none_of(opsets_.begin(), opsets_.end(), is_domain)) opsets_.push_back({domain, version});
}

}  // namespace minirt::onnx
