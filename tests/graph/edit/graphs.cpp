#include "graphs.h"

#include <doctest/doctest.h>

#include "ir/failure.h"
#include "onnx/export.h"
#include "support/run.h"
#include "support/scratch.h"

namespace minirt::test {
namespace {

Graph open_bytes(const std::string& bytes, const ModelOptions& options = {}) {
  Result<Graph> graph = Graph::load_from_memory(bytes.data(), bytes.size(), options);
  ok(graph);
  return *std::move(graph);
}

std::string names_of(const std::vector<GraphTensor>& tensors) {
  std::string names;
  for (const GraphTensor& tensor : tensors) names += ir::text(names.empty() ? "" : ",", tensor.name);
  return names;
}

std::string describe_nodes(const std::vector<NodeInfo>& nodes) {
  std::string all;
  for (const NodeInfo& node : nodes) {
    all += ir::text(all.empty() ? "" : " ", names_of(node.outputs), "=", node.op_type, "(", names_of(node.inputs), ")");
    for (const SubgraphInfo& subgraph : node.subgraphs) all += ir::text("{", describe_nodes(subgraph.nodes), "}");
  }
  return all;
}

std::string describe_shape(const GraphTensor& tensor) {
  if (!tensor.shape) return "*";
  std::string dims;
  for (std::size_t axis = 0; axis < tensor.shape->size(); ++axis) {
    const std::string& symbol = tensor.dimension_names[axis];
    const std::string open = symbol.empty() ? "?" : symbol;
    dims += ir::text(axis > 0 ? "," : "", (*tensor.shape)[axis] >= 0 ? ir::text((*tensor.shape)[axis]) : open);
  }
  return dims;
}

}  // namespace

Graph open_graph(std::string_view text, const ModelOptions& options) {
  return open_bytes(onnx::export_bytes(parse_model(text)), options);
}

void ok(const Status& status) { REQUIRE((status ? "" : status.error().message) == std::string()); }

void check_error(const Status& status, std::string_view words) {
  check_mentions(status ? "(it did not fail)" : status.error().message, words);
}

Graph reopened(Graph& graph) {
  const Result<std::string> bytes = graph.save_to_memory();
  ok(bytes);
  return open_bytes(*bytes);
}

std::string saved_nodes(Graph& graph) { return describe_nodes(reopened(graph).nodes()); }

std::string describe(const std::vector<GraphTensor>& tensors) {
  std::string all;
  for (const GraphTensor& tensor : tensors) {
    all += ir::text(all.empty() ? "" : " ", tensor.name, ":", tensor.dtype, "[", describe_shape(tensor), "]");
  }
  return all;
}

void check_result(Graph& graph, std::string_view input, std::string_view expected) {
  const Result<Model> model = graph.to_model();
  ok(model);
  CHECK(difference(run(*model, {parse_tensor(input)}).front(), parse_tensor(expected)) == "");
}

}  // namespace minirt::test
