// A graph's interface, its listings, its drawing, and the optimizer.
#include <doctest/doctest.h>

#include "graphs.h"
#include "platform/files.h"
#include "support/scratch.h"

namespace minirt::test {
namespace {

TEST_CASE("a cut keeps only what lies between its tensors") {
  Graph graph = open_graph(kMinMax);
  ok(graph.set_inputs({"a"}));
  ok(graph.set_outputs({"c", "b"}));
  CHECK(saved_nodes(graph) == "b=Min(a,six) c=Max(b,zero)");
  CHECK(describe(graph.inputs()) == "a:float32[4]");
  CHECK(describe(graph.outputs()) == "c:float32[4] b:float32[4]");
  check_result(graph, "float32[4]{-2,1,5,9}", "float32[4]{0,1,5,6}");
  check_error(graph.set_outputs({"b", "b"}), "listed twice");
}

TEST_CASE("inputs stay while they are needed, or if they never were") {
  Graph graph = open_graph(R"(
    input x: float32[2]; input z: float32[2]; input idle: int64[]
    const w: float32[2] = {1}
    a = Add(x, w); y = Add(a, z); output y)");
  ok(graph.set_outputs({"a"}));
  CHECK(describe(reopened(graph).inputs()) == "x:float32[2] idle:int64[]");
  ok(graph.set_inputs({"w"}));
  CHECK(describe(reopened(graph).inputs()) == "w:float32[2] x:float32[2]");
  CHECK_FALSE(graph.inputs()[0].has_default);
}

TEST_CASE("a cut sees through shape arithmetic, and folds none of it") {
  Graph graph = open_graph(R"(
    input x: float32[2,3,4]
    s = Shape(x, end=1); rest = Constant(value=int64[1]{-1}); target = Concat(s, rest, axis=0)
    flat = Reshape(x, target); y = Relu(flat); output y)");
  CHECK(saved_nodes(graph) == "s=Shape(x) rest=Constant() target=Concat(s,rest) flat=Reshape(x,target) y=Relu(flat)");
  Graph invalid = *graph.clone();
  ok(graph.set_inputs({"flat"}));
  CHECK(describe(reopened(graph).inputs()) == "flat:float32[2,12]");
  ok(invalid.insert("flat", {"Add", {*Tensor::zeros(DType::Float32, {5})}}));
  check_error(invalid.finish_edits(), "(Add)");
}

TEST_CASE("a cut after an unknown operator needs a type") {
  Graph graph = open_graph("input x: float32[4]; a = Mine(x); y = Relu(a); output y");
  check_error(graph.insert("a", {"Mul", {2}}), "not known here");
  ok(graph.set_inputs({"a"}));
  check_error(graph.finish_edits(), "the type of input 'a' is not known");
  ok(graph.set_shape("a", {2, "n"}, DType::Float64));
  CHECK(describe(reopened(graph).outputs()) == "y:float64[2,n]");
}

TEST_CASE("a new input shape reaches the outputs, whatever they declared") {
  Graph graph = open_graph(R"(
    input x: float32[1,3]; const w: float32[3,5] = random
    y = MatMul(x, w); z = Mine(y)
    output y: float32[1,5], z: float32[1,7])");
  ok(graph.insert("x", {"Div", {255}}));
  CHECK(describe(reopened(graph).outputs()) == "y:float32[1,5] z:float32[1,7]");
  ok(graph.set_shape("x", {"batch", 3}));
  CHECK(describe(reopened(graph).outputs()) == "y:float32[batch,5] z:float32[?,?]");
  ok(graph.set_shape("z", {"batch", 7}));
  ok(graph.set_shape("x", {8, 3}));
  CHECK(describe(reopened(graph).outputs()) == "y:float32[8,5] z:float32[batch,7]");
  check_error(graph.set_shape("y", {8, 6}), "is float32[8,5], so it cannot be declared float32[8,6]");
  ok(graph.set_shape("x", {8, 4}));
  check_error(graph.finish_edits(), "(MatMul)");
}

TEST_CASE("tensors and nodes are renamed, but never to a name in use") {
  Graph graph = open_graph(kMinMax, {.input_shapes = {{"x", {9}}}});
  check_error(graph.rename("y", "six"), "already is a tensor 'six'");
  ok(graph.rename("y", "result"));
  ok(graph.insert("x", {"Neg"}));
  ok(graph.rename("Neg", "flip"));
  CHECK(describe(reopened(graph).outputs()) == "result:float32[9]");
  CHECK(graph.nodes()[0].name == "flip");
}

TEST_CASE("a graph is edited while its nodes are gone through") {
  Graph graph = open_graph("input x: float32[2]; a = Relu(x); b = Mul(a, float32[]{4}); y = Relu(b); output y");
  for (const NodeInfo& node : graph.nodes()) {
    CHECK(node.is_supported);
    if (node.op_type == "Relu") ok(graph.retype(node.outputs[0].name, {"Clip", {0, 6}}));
    if (node.op_type == "Mul") CHECK(*node.inputs[1].initializer->data<float>() == 4);
  }
  check_result(graph, "float32[2]{1,2}", "float32[2]{4,6}");
}

TEST_CASE("the optimizer reports its passes, and leaves a clone alone") {
  Graph graph = open_graph(kMinMax);
  Graph copy = *graph.clone();
  check_error(graph.optimize({.passes = {"nonsense"}}), "'nonsense'");
  const Result<OptimizeReport> report = graph.optimize({.passes = {"eliminate_identity"}});
  ok(report);
  REQUIRE(report->passes.size() == 1);
  CHECK(report->passes[0].name == "eliminate_identity");
  CHECK(report->passes[0].rewrites == 2);
  CHECK(saved_nodes(graph) == "b=Min(x,six) y=Max(b,zero)");
  CHECK(copy.nodes().size() == 4);
}

TEST_CASE("the optimizer keeps defaults unless they are frozen, and refuses a newer opset") {
  Graph graph = open_graph("input x: float32[2]; input w: float32[2] = {1}; y = Mul(x, w); z = Neg(y); output z");
  ok(graph.optimize());
  CHECK(saved_nodes(graph) == "y=Mul(x,w) z=Neg(y)");
  ok(graph.optimize({.freeze_initializers = true}));
  CHECK(saved_nodes(graph) == "z=Neg(x)");
  check_error(open_graph("opset 999; input x: float32[2]; output x").optimize(), "opset 999");
}

TEST_CASE("an invalid graph is not saved, and failures name the file") {
  const ScratchFolder folder;
  const std::string path = folder / "m.onnx";
  ok(open_graph(kMinMax).save(path));
  const std::string before = platform::read_file(path);
  Result<Graph> graph = Graph::load(path);
  ok(graph);
  check_error(graph->save(folder / "no/out.onnx"), "no/out.onnx: cannot write");
  ok(graph->retype("y", {"Mul"}));
  check_error(graph->save(path), "m.onnx: node 'y' (Mul)");
  CHECK(platform::read_file(path) == before);
  check_error(Graph::load(folder / "absent.onnx"), "absent.onnx: cannot open");
}

TEST_CASE("a drawing shows types, constants and subgraphs, and names stay text") {
  Graph graph = open_graph(R"(
    input x: float32[n,4]; input c: bool[]
    a = Mul(x, float32[]{2.5}); b = Softmax(a, axis=1)
    y = If(c, then_branch={ t = Neg(b); output t }, else_branch={ t = Cast(b, to=1); output t })
    output y)");
  ok(graph.rename("x", "<b>\"&\\N\n\xff\xc3\xa9"));
  ok(graph.rename("a", std::string(100, 'a') + "end"));
  const std::string dot = *graph.to_dot();
  for (const char* part : {"float32[n,4]", "float32[?,4]", "<i>2.5</i>", "axis=1", "to=float32", "subgraph cluster_",
                           "aa...aa", "aaend", "&#60;b&#62;&#34;&#38;\\\\N??\xc3\xa9"}) {
    check_mentions(dot, part);
  }
}

TEST_CASE("a node in the private domain is only carried along, since those operators trust their attributes") {
  Graph graph = open_graph(R"(
    opset 17; opset 1 minirt.private
    const k: float32[2] = {1}
    y = minirt.private.Formula(k, formula=[2.0]); output y)");
  CHECK_FALSE(graph.nodes().at(0).is_supported);
  ok(graph.optimize());
  CHECK(saved_nodes(graph) == "y=Formula(k)");
  check_error(graph.to_model(), "reserved domain");
}

}  // namespace
}  // namespace minirt::test
