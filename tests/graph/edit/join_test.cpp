// Two models become one.
#include <doctest/doctest.h>

#include "graphs.h"
#include "onnx/export.h"
#include "onnx/wire.h"
#include "support/graph_text.h"

namespace minirt::test {
namespace {

/// From x to y, which are both float32[1,2,2].
std::string stage(int opset, const std::string& nodes) {
  return "opset " + std::to_string(opset) + "; input x: float32[1,2,2]; " + nodes + "; output y: float32[1,2,2]";
}

Status append(Graph& graph, const std::string& text, const std::vector<Connection>& connections = {{"y", "x"}}) {
  Graph other = open_graph(text);
  return graph.join(other, connections);
}

/// The opset of the joined model.
int joined_opset(const std::string& first, const std::string& second) {
  Graph graph = open_graph(first);
  ok(append(graph, second));
  return reopened(graph).opsets().front().version;
}

Graph open_model(const ir::Model& model) {
  const std::string bytes = onnx::export_bytes(model);
  return *Graph::load_from_memory(bytes.data(), bytes.size());
}

/// It calls local.F, whose body is `nodes`.
ir::Model calling_model(int opset, const std::string& nodes) {
  ir::Model model = parse_model("opset 1 local; " + stage(opset, "y = local.F(x)"));
  ir::Model body = parse_model(stage(opset, nodes));
  model.functions.push_back({.domain = "local", .name = "F", .opsets = body.opsets, .body = std::move(body.graph)});
  model.ir_version = 8;
  return model;
}

TEST_CASE("a model is joined to itself, and keeps its input's and its output's names") {
  Graph graph = open_graph(stage(13, "const w: float32[] = {2}; a = Mul(x, w); y = Neg(a)"));
  ok(graph.join(graph, {{"y", "x"}}));
  CHECK(saved_nodes(graph) == "a=Mul(x,w) y_1=Neg(a) a_1=Mul(y_1,w_1) y=Neg(a_1)");
  check_result(graph, "float32[1,2,2]{1,2,3,4}", "float32[1,2,2]{4,8,12,16}");
}

TEST_CASE("what is not joined stays an input or an output, and symbols are kept apart unless they are joined") {
  Graph graph = open_graph(R"(
    opset 13; input x: float32[n,m]; y = Neg(x); z = Abs(x); output y: float32[n,m]; output z: float32[n,m])");
  ok(append(graph, R"(
    opset 13; input p: float32[k,?]; input x: float32[k,n]; input spare: bool[]
    z = Concat(p, x, axis=1); output z: float32[k,?]; output p: float32[k,?])",
            {{"y", "p"}}));
  CHECK(describe(reopened(graph).inputs()) == "x:float32[n,m] x_1:float32[n,n_1] spare:bool[]");
  CHECK(describe(reopened(graph).outputs()) == "z:float32[n,m] z_1:float32[n,?] p:float32[n,m]");
}

TEST_CASE("a join that does not fit changes nothing") {
  Graph graph = open_graph(stage(13, "y = Neg(x)"));
  const std::string other = stage(17, "y = Abs(x)");
  check_error(append(graph, other, {{"ghost", "x"}}), "no tensor 'ghost'");
  check_error(append(graph, other, {{"y", "y"}}), "no input 'y'; it has 'x'");
  check_error(append(graph, other, {{"y", "x"}, {"x", "x"}}), "'x' is fed twice");
  check_error(append(graph, "opset 17; input x: int32[1,2,2]; y = Abs(x); output y"), "other model is int32[1,2,2]");
  check_error(append(graph, "opset 17; input x: float32[1,2,3]; y = Abs(x); output y"), "'y' is float32[1,2,2]");
  CHECK(saved_nodes(graph) == "y=Neg(x)");
  CHECK(graph.opsets().front().version == 13);
}

TEST_CASE("the names in the subgraphs of a joined model are kept apart too") {
  Graph graph = open_graph(stage(13, "t = Neg(x); y = Add(t, t)"));
  ok(append(graph, stage(13, R"(
    y = If(bool[]{1}, then_branch={ t = Mul(x, x); output t }, else_branch={ t = Abs(x); output t }))")));
  CHECK(graph.nodes().back().subgraphs.front().nodes.front().outputs.front().name == "t_1");
  check_result(graph, "float32[1,2,2]{1,2,3,4}", "float32[1,2,2]{4,16,36,64}");
}

TEST_CASE("functions of one name stay apart, and move to the new opset") {
  Graph graph = open_model(calling_model(13, "y = Neg(x)"));
  Graph other = open_model(calling_model(17, "y = Add(x, x)"));
  ok(graph.join(other, {{"y", "x"}}));
  CHECK(saved_nodes(graph) == "y_1=F(x) y=F_1(y_1)");
  check_result(graph, "float32[1,2,2]{1,2,3,4}", "float32[1,2,2]{-2,-4,-6,-8}");

  Graph custom = open_graph("opset 1 local; " + stage(17, "y = local.F(x)"));
  ok(other.join(custom, {{"y", "x"}}));
  CHECK(saved_nodes(other) == "y_1=F_1(x) y=F(y_1)");

  Graph early = open_model(calling_model(11, "y = Softmax(x, axis=1)"));
  check_error(append(early, stage(14, "y = HardSwish(x)")), "(Softmax) cannot move to opset 14");
}

TEST_CASE("an inlined function is written only if its nodes mean the same at the model's opset") {
  const auto inlined = [](const std::string& nodes) {
    ir::Model model = calling_model(11, nodes);
    for (ir::OpsetImport& opset : model.opsets) {
      if (opset.domain.empty()) opset.version = 13;
    }
    Graph graph = open_model(model);
    ok(graph.optimize({.inline_functions = true}));
    return graph.save_to_memory();
  };
  ok(inlined("y = Softmax(x, axis=2)"));
  check_error(inlined("y = Softmax(x, axis=1)"), "cannot be written at opset 13");
}

TEST_CASE("types are followed through functions, whose nodes must suit them") {
  Graph graph = open_model(calling_model(13, "y = Tanh(x)"));
  ok(graph.set_shape("x", {5}, DType::Float64));
  CHECK(describe(reopened(graph).outputs()) == "y:float64[5]");
  ok(graph.set_shape("x", {5}, DType::Int32));
  CHECK_FALSE(graph.finish_edits());

  Graph other = open_model(calling_model(13, "y = Tanh(x)"));
  ok(other.set_node_input("F#0", 1, "x"));
  check_error(other.finish_edits(), "a call does not fit");
}

TEST_CASE("unequal opsets meet at the highest that changes no node's meaning") {
  const std::string inner_softmax = "y = Softmax(x, axis=1)";
  CHECK(joined_opset(stage(11, "y = Neg(x)"), stage(17, inner_softmax)) == 17);
  CHECK(joined_opset(stage(11, "y = Softmax(x, axis=2)"), stage(17, inner_softmax)) == 17);
  CHECK(joined_opset(stage(11, inner_softmax), stage(17, "y = Reshape(x, int64[3]{1,2,2}, allowzero=0)")) == 12);
  CHECK(joined_opset(stage(11, "a = ReduceMax(x, axes=[1]); y = Sub(x, a)"), stage(19, "y = HardSwish(x)")) == 17);

  const auto check_refusal = [](const std::string& first, const std::string& second, std::string_view words) {
    Graph graph = open_graph(first);
    check_error(append(graph, second), words);
  };
  check_refusal(stage(11, inner_softmax), stage(13, inner_softmax), "(Softmax) cannot move to opset 13: it may mean");
  check_refusal(stage(11, "y = Softmax(x)"), stage(14, "y = HardSwish(x)"), "HardSwish needs opset 14");
  check_refusal(stage(9, "y = Clip(x, min=0.0)"), stage(11, "y = Concat(x, axis=-1)"), "it has no attribute 'min'");
  check_refusal("opset 1 my; " + stage(13, "y = my.Op(x)"), "opset 2 my; " + stage(13, "y = my.Op(x)"), "1 of 'my'");
}

TEST_CASE("a new batch size reaches both models, whether it is given before the join or after") {
  const std::string reshaping = "opset 13; input x: float32[1,2]; y = Reshape(x, int64[2]{1,-1}); output y";
  Graph after = open_graph(reshaping);
  ok(append(after, reshaping));
  ok(after.set_shape("x", {3, 2}));
  CHECK(describe(reopened(after).outputs()) == "y:float32[3,2]");

  Graph before = open_graph(reshaping);
  ok(before.set_shape("x", {3, 2}));
  check_error(append(before, reshaping), "'y' is float32[3,2]");
}

TEST_CASE("a joined model brings the metadata whose keys are new") {
  const auto with_metadata = [](const std::vector<MetadataEntry>& entries) {
    ir::Model model = parse_model(stage(13, "y = Neg(x)"));
    for (const MetadataEntry& entry : entries) {
      model.carried += onnx::encode_field(14, onnx::encode_field(1, entry.key) + onnx::encode_field(2, entry.value));
    }
    return open_model(model);
  };
  Graph graph = with_metadata({{"author", "first"}});
  Graph other = with_metadata({{"author", "second"}, {"names", "cat"}});
  ok(graph.join(other, {{"y", "x"}}));
  const Result<std::vector<MetadataEntry>> entries = reopened(graph).metadata();
  REQUIRE(entries->size() == 2);
  CHECK(entries->front().value == "first");
  CHECK(entries->back().value == "cat");
}

}  // namespace
}  // namespace minirt::test
