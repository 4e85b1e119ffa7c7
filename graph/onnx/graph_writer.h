// Turns the edges of a graph into the names of a GraphProto or a FunctionProto.
#pragma once

#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ir/model.h"
#include "onnx/name_scopes.h"
#include "onnx/tensor_store.h"

namespace minirt::onnx {

class GraphWriter {
 public:
  GraphWriter(TensorStore& tensors, std::vector<ir::OpsetImport> opsets)
      : tensors_(tensors), opsets_(std::move(opsets)) {}

  void write_graph(const ir::Graph& graph, proto::GraphProto& message);
  void write_body(const ir::Graph& body, proto::FunctionProto& message);

  /// Those given, and the other domains that the nodes have used.
  const std::vector<ir::OpsetImport>& opsets() const { return opsets_; }
  /// Whether an initializer was not also an input, which IR version 3 forbids.
  bool wrote_constant() const { return wrote_constant_; }

 private:
  using NodeMessages = google::protobuf::RepeatedPtrField<proto::NodeProto>;

  void name_values(const ir::Graph& graph);
  std::string name_of(const ir::Value* value) const;
  std::vector<std::string> name_outputs(const ir::Graph& graph, NodeMessages& nodes);

  void write_initializer(const ir::Value& value, proto::TensorProto& message);
  void write_nodes(const ir::Graph& graph, NodeMessages& messages);
  void write_node(const ir::Node& node, proto::NodeProto& message);
  void write_subgraph(const ir::Subgraph& subgraph, proto::NodeProto& message);
  void use_opset(const std::string& domain, int version);

  TensorStore& tensors_;
  std::vector<ir::OpsetImport> opsets_;
  NameScopes scopes_;
  std::unordered_map<const ir::Value*, std::string> names_;
  bool wrote_constant_ = false;
};

}  // namespace minirt::onnx
