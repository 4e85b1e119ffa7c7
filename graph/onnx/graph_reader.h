// Turns the names in a GraphProto or a FunctionProto into edges.
#pragma once

#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ir/model.h"
#include "onnx/tensor_proto.h"

namespace minirt::onnx {

/// "" for both spellings of the standard domain.
std::string normal_domain(std::string_view domain);

/// Takes what the IR models out of a message, and leaves the rest. The graph is not yet sorted.
class GraphReader {
 public:
  /// Of two `opsets` for one domain the first counts.
  GraphReader(TensorReader& tensors, std::vector<ir::OpsetImport> opsets, std::int64_t ir_version)
      : tensors_(tensors), opsets_(std::move(opsets)), ir_version_(ir_version) {}

  void take_graph(proto::GraphProto& message, ir::Graph& graph);
  void take_body(proto::FunctionProto& message, ir::Graph& body);

 private:
  using NodeMessages = google::protobuf::RepeatedPtrField<proto::NodeProto>;

  struct Definition {
    ir::Value* value;
    /// The position of the producer among the nodes of its graph, or -1.
    int position;
  };

  struct Scope {
    std::unordered_map<std::string, Definition> definitions;
    /// The position of the node being read.
    int position = -1;
  };

  void define(ir::Value& value);
  ir::Value* find_local(const std::string& name) const;
  ir::Value* find(const std::string& name) const;
  ir::Value& find_output(const std::string& name) const;

  void take_inputs(proto::GraphProto& message, ir::Graph& graph);
  void take_initializers(proto::GraphProto& message, ir::Graph& graph);
  void set_initializer(ir::Graph& graph, proto::TensorProto& message, std::optional<ir::Tensor> tensor);
  void take_outputs(proto::GraphProto& message, ir::Graph& graph);

  void take_nodes(NodeMessages& messages, ir::Graph& graph);
  void add_node(proto::NodeProto& message, ir::Graph& graph);
  void connect_node(proto::NodeProto& message, ir::Node& node);
  void add_attribute(proto::AttributeProto& message, ir::Node& node);
  int opset_of(const std::string& domain) const;

  TensorReader& tensors_;
  std::vector<ir::OpsetImport> opsets_;
  std::int64_t ir_version_;
  std::vector<Scope> scopes_;
};

}  // namespace minirt::onnx
