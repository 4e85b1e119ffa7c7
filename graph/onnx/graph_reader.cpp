#include "onnx/graph_reader.h"

#include <ranges>

#include "ir/failure.h"
#include "onnx/attribute_proto.h"
#include "onnx/value_info.h"
#include "onnx/wire.h"

namespace minirt::onnx {
namespace {

using proto::AttributeProto;

std::string describe_origin(const ir::Value& value) {
  if (value.producer() != nullptr) return value.producer()->describe();
  return value.is_graph_input() ? "a graph input" : "an initializer";
}

template <typename Message>
std::optional<ir::Tensor> take_initializer(TensorReader& tensors, Message& message, std::string_view name) {
  try {
    return tensors.take(message);
  } catch (...) {
    ir::rethrow_within(ir::text("initializer '", name, "'"));
  }
}

/// Before IR version 4, a subgraph had to list its initializers as inputs, though nothing can feed them.
void unlist_initializers(ir::Graph& graph) {
  std::vector<ir::Value*> inputs = graph.inputs();
  std::erase_if(inputs, [](const ir::Value* input) { return input->initializer.has_value(); });
  graph.set_inputs(std::move(inputs));
}

}  // namespace

std::string normal_domain(std::string_view domain) { return std::string(domain == "ai.onnx" ? "" : domain); }

void GraphReader::define(ir::Value& value) {
  ir::require(!value.name.empty(), describe_origin(value), " has no name");
  Scope& scope = scopes_.back();
  const auto [entry, is_new] = scope.definitions.emplace(value.name, Definition{&value, scope.position});
  if (!is_new) {
    ir::fail(ErrorCode::InvalidModel, "tensor '", value.name, "' is defined twice, by ",
             describe_origin(*entry->second.value), " and by ", describe_origin(value));
  }
}

ir::Value* GraphReader::find_local(const std::string& name) const {
  const auto found = scopes_.back().definitions.find(name);
  return found != scopes_.back().definitions.end() ? found->second.value : nullptr;
}

/// A name shadows an outer one only from its definition on. A later definition serves last, for unsorted nodes.
ir::Value* GraphReader::find(const std::string& name) const {
  ir::Value* later = nullptr;
  for (const Scope& scope : std::views::reverse(scopes_)) {
    const auto found = scope.definitions.find(name);
    if (found == scope.definitions.end()) continue;
    if (found->second.position < scope.position) return found->second.value;
    if (later == nullptr) later = found->second.value;
  }
  return later;
}

ir::Value& GraphReader::find_output(const std::string& name) const {
  ir::Value* value = find(name);
  ir::require(value != nullptr, "output '", name, "' is not produced by any node, input or initializer");
  return *value;
}

void GraphReader::take_graph(proto::GraphProto& message, ir::Graph& graph) {
  scopes_.emplace_back();
  take_inputs(message, graph);
  take_initializers(message, graph);
  if (graph.owner() != nullptr && ir_version_ < 4) unlist_initializers(graph);
  take_nodes(*message.mutable_node(), graph);
  for (proto::ValueInfoProto& info : *message.mutable_value_info()) {
    ir::Value* value = find_local(info.name());
    if (value != nullptr && !value->is_graph_input()) value->declared = take_declaration(info);
  }
  message.clear_value_info();
  take_outputs(message, graph);
  graph.name = message.name();
  message.clear_name();
  graph.carried = serialize(message);
  scopes_.pop_back();
}

void GraphReader::take_body(proto::FunctionProto& message, ir::Graph& body) {
  scopes_.emplace_back();
  for (const std::string& name : message.input()) define(body.add_input(name));
  take_nodes(*message.mutable_node(), body);
  std::vector<ir::Value*> outputs;
  for (const std::string& name : message.output()) outputs.push_back(&find_output(name));
  body.set_outputs(std::move(outputs));
  message.clear_input();
  message.clear_output();
  scopes_.pop_back();
}

void GraphReader::take_inputs(proto::GraphProto& message, ir::Graph& graph) {
  for (proto::ValueInfoProto& info : *message.mutable_input()) {
    ir::Value& input = graph.add_input(info.name());
    define(input);
    input.declared = take_declaration(info);
    if (input.declared && graph.owner() == nullptr) input.type = input.declared->type;
  }
  message.clear_input();
}

void GraphReader::take_initializers(proto::GraphProto& message, ir::Graph& graph) {
  for (proto::TensorProto& dense : *message.mutable_initializer()) {
    set_initializer(graph, dense, take_initializer(tensors_, dense, dense.name()));
  }
  for (proto::SparseTensorProto& sparse : *message.mutable_sparse_initializer()) {
    std::optional<ir::Tensor> tensor = take_initializer(tensors_, sparse, sparse.values().name());
    if (!tensor) {
      ir::fail(ErrorCode::Unsupported, "initializer '", sparse.values().name(), "': sparse tensors of type ",
               static_cast<DType>(sparse.values().data_type()), " are not supported");
    }
    set_initializer(graph, *sparse.mutable_values(), std::move(tensor));
  }
  message.clear_initializer();
  message.clear_sparse_initializer();
}

/// Some exporters repeat an initializer. The last one counts.
void GraphReader::set_initializer(ir::Graph& graph, proto::TensorProto& message, std::optional<ir::Tensor> tensor) {
  ir::Value* value = find_local(message.name());
  if (value == nullptr) define(*(value = &graph.add_value(message.name())));
  const ir::ValueType type = tensor ? ir::ValueType{tensor->dtype(), tensor->shape()} : read_tensor_type(message);
  ir::ValueType& listed = value->type;
  // Old exporters get the listed type of a weight wrong, and the weight knows better.
  const bool fits_listing = listed.dtype == type.dtype && listed.kind == type.kind &&
                            (!listed.shape || ir::may_equal(*listed.shape, *type.shape));
  if (!value->is_graph_input() || (graph.owner() == nullptr && !fits_listing)) listed = type;
  value->initializer = std::move(tensor);
  message.clear_name();
  value->carried = serialize(message);
  message = proto::TensorProto();  // Unlike Clear(), this frees the elements.
}

void GraphReader::take_outputs(proto::GraphProto& message, ir::Graph& graph) {
  std::vector<ir::Value*> outputs;
  for (proto::ValueInfoProto& info : *message.mutable_output()) {
    ir::Value& output = find_output(info.name());
    outputs.push_back(&output);
    std::optional<ir::Declaration> declared = take_declaration(info);
    if (declared && &output.graph() == &graph && !output.is_graph_input()) output.declared = std::move(declared);
  }
  graph.set_outputs(std::move(outputs));
  message.clear_output();
}

/// Every output is defined before any input is looked up, since the nodes may come in any order.
void GraphReader::take_nodes(NodeMessages& messages, ir::Graph& graph) {
  scopes_.back().position = 0;
  for (proto::NodeProto& message : messages) {
    add_node(message, graph);
    ++scopes_.back().position;
  }
  scopes_.back().position = 0;
  for (ir::Node& node : graph.nodes()) {
    try {
      connect_node(*messages.Mutable(scopes_.back().position), node);
    } catch (...) {
      ir::rethrow_within(node.describe());
    }
    ++scopes_.back().position;
  }
  messages.Clear();
}

void GraphReader::add_node(proto::NodeProto& message, ir::Graph& graph) {
  ir::Node& node = graph.add_node(message.op_type(), 0, {});
  node.name = message.name();
  node.domain = normal_domain(message.domain());
  for (const std::string& name : message.output()) {
    if (ir::Value* output = node.add_output(name)) define(*output);
  }
  message.clear_op_type();
  message.clear_name();
  message.clear_domain();
  message.clear_output();
}

void GraphReader::connect_node(proto::NodeProto& message, ir::Node& node) {
  ir::require(!node.op_type.empty(), "it names no operator");
  ir::require(message.attribute_size() <= kMaxAttributes, "it has more than ", kMaxAttributes, " attributes");
  node.opset = opset_of(node.domain);
  for (const std::string& name : message.input()) {
    ir::Value* input = name.empty() ? nullptr : find(name);
    ir::require(input != nullptr || name.empty(), "input '", name,
                "' is not produced by any node, input or initializer");
    node.set_input(node.inputs().size(), input);
  }
  for (AttributeProto& attribute : *message.mutable_attribute()) {
    const std::string name = attribute.name();
    ir::require(node.subgraph(name) == nullptr, "attribute '", name, "' is given twice");
    try {
      add_attribute(attribute, node);
    } catch (...) {
      ir::rethrow_within(ir::text("attribute '", name, "'"));
    }
  }
  message.clear_input();
  message.clear_attribute();
  node.carried = serialize(message);
  for (std::string& overload : take_fields(node.carried, kNodeOverloadField)) node.overload = std::move(overload);
}

/// A graph attribute with more to it than its graph (a doc string, or being a list) leaves an Opaque one too.
void GraphReader::add_attribute(AttributeProto& message, ir::Node& node) {
  const auto type = message.ref_attr_name().empty() ? attribute_type(message) : AttributeProto::UNDEFINED;
  if (type == AttributeProto::SPARSE_TENSOR && node.is("Constant")) {
    if (auto dense = tensors_.take(*message.mutable_sparse_tensor())) return node.attributes.set({"value", *dense});
  } else if (type == AttributeProto::GRAPH) {
    take_graph(*message.mutable_g(), node.add_subgraph(message.name()));
    message.clear_g();
    message.clear_type();
  } else if (type == AttributeProto::GRAPHS) {
    for (proto::GraphProto& graph : *message.mutable_graphs()) take_graph(graph, node.add_subgraph(message.name()));
    message.clear_graphs();
    message.set_type(type);
  }
  ir::Attribute attribute = take_attribute(message, tensors_);
  if (type != AttributeProto::GRAPH || !attribute.carried.empty()) node.attributes.set(std::move(attribute));
}

int GraphReader::opset_of(const std::string& domain) const {
  for (const ir::OpsetImport& entry : opsets_) {
    if (entry.domain == domain) return entry.version;
  }
  ir::require(!domain.empty(), "the model does not say which opset it uses; the file may be truncated");
  return 1;
}

}  // namespace minirt::onnx
