// The edits that add, change and remove nodes.
#include <doctest/doctest.h>

#include "graphs.h"

namespace minirt::test {
namespace {

constexpr std::string_view kInput = "float32[4]{-2,1,5,9}";
constexpr std::string_view kUnedited = "a=Identity(x) b=Min(a,six) c=Max(b,zero) y=Identity(c)";

constexpr std::string_view kBranches = R"(
  input x: float32[4]
  a = Abs(x)
  y = If(bool[]{1}, then_branch={ t = Neg(a); u = Relu(t); output u }, else_branch={ t = Sin(a); output t })
  output y)";

TEST_CASE("a Mul is appended and removed again, and the output keeps its name") {
  Graph graph = open_graph(kMinMax);
  CHECK(*graph.insert("y", {"Mul", {2}}) == "y");
  CHECK(saved_nodes(graph) ==
        "a=Identity(x) b=Min(a,six) c=Max(b,zero) y_before=Identity(c) y=Mul(y_before,Mul_constant)");
  check_result(graph, kInput, "float32[4]{0,2,10,12}");
  ok(graph.remove("Mul#0"));
  CHECK(saved_nodes(graph) == kUnedited);
  CHECK(graph.tensors().size() == 7);
}

TEST_CASE("an insertion takes over every reader, but not its own operands") {
  Graph graph = open_graph("input x: float32[4]; a = Neg(x); y = Add(a, x); output y");
  ok(graph.insert("x", {"Mul", {"x"}}));
  CHECK(saved_nodes(graph) == "Mul_output=Mul(x,x) a=Neg(Mul_output) y=Add(a,Mul_output)");
  ok(graph.insert("x", {"Sub", {"a"}}));
  CHECK(graph.nodes().size() == 4);
  check_error(graph.finish_edits(), "cycle");
  ok(graph.remove("Sub#0"));
  check_result(graph, kInput, "float32[4]{0}");
}

TEST_CASE("a number has the type of the first input as it is by then, or is refused") {
  Graph graph = open_graph(kMinMax);
  ok(graph.insert("x", {"Cast", {}, {{"to", 3}}}));
  check_error(graph.insert("a", {"Add", {0.5}}), "int8, cannot hold 0.5");
  check_error(graph.insert("a", {"Add", {128}}), "cannot hold 128");
  ok(graph.set_outputs({"a"}));
  ok(graph.insert("a", {"Cast", {}, {{"to", 7}}}));
  ok(graph.insert("a", {"Add", {9007199254740993}}));
  check_result(graph, "float32[4]{0}", "int64[4]{9007199254740993}");
  CHECK(describe(reopened(graph).outputs()) == "a:int64[4]");
}

TEST_CASE("a retyped node must still be valid in the end") {
  Graph graph = open_graph(kMinMax);
  ok(graph.retype("Identity#1", {"Mul"}));
  check_error(graph.save_to_memory(), "node 'y' (Mul)");
  check_error(graph.to_model(), "input");
  const std::vector<float> factors{1, 2, 3, 4};
  ok(graph.set_node_input("y", 1, *Tensor::copy_of({4}, factors)));
  check_result(graph, kInput, "float32[4]{0,2,15,24}");
}

TEST_CASE("a retyped node keeps the attributes that still apply") {
  Graph graph = open_graph("input x: float32[1,1,4]; y = MaxPool(x, kernel_shape=[2], storage_order=0); output y");
  ok(graph.retype("y", {"AveragePool", {}, {{"strides", 2}}}));
  const std::vector<Attribute> attributes = graph.nodes()[0].attributes;
  REQUIRE(attributes.size() == 2);
  CHECK(std::get<Shape>(attributes[1].value) == Shape{2});
  check_result(graph, "float32[1,1,4]{-2,1,5,9}", "float32[1,1,2]{-0.5,7}");
}

TEST_CASE("standard operators and attributes are checked against the model's opset") {
  Graph graph = open_graph(kMinMax);
  check_error(graph.insert("a", {"Clip", {}, {{"max", 6}}}), "Clip at opset 11 has no attribute 'max'");
  check_error(graph.insert("a", {"Gelu"}), "Gelu needs opset 20");
  check_error(graph.insert("a", {"Upsample"}), "no longer has");
  check_error(graph.insert("a", {"relu"}), "it is written Relu");
  check_error(graph.insert("a", {"Softmax", {}, {{"axis", 0.5}}}), "must be an integer");
  check_error(graph.insert("a", {"Add", {2, "ghost"}}), "no tensor 'ghost'");
  CHECK(saved_nodes(graph) == kUnedited);

  ok(graph.retype("a", {"LeakyRelu"}));
  ok(graph.set_outputs({"a"}));
  ok(graph.set_attribute("a", {"alpha", 2}));
  CHECK(std::get<double>(graph.nodes()[0].attributes[0].value) == 2);
  check_result(graph, kInput, "float32[4]{-4,1,5,9}");
  ok(graph.remove_attribute("a", "alpha"));
  check_result(graph, kInput, "float32[4]{-0.02,1,5,9}");
}

TEST_CASE("Min and Max are replaced with Clip") {
  Graph graph = open_graph(kMinMax);
  check_error(graph.replace({"c"}, {"a"}, {"Relu"}), "also depends on 'x'");
  check_error(graph.replace({"a"}, {"x"}, {"Relu"}), "not computed by a node");
  ok(graph.replace({"a"}, {"c"}, {"Clip", {0, 6}}));
  CHECK(graph.nodes().size() == 3);
  CHECK(saved_nodes(graph) == "a=Identity(x) c=Clip(a,Clip_constant,Clip_constant_1) y=Identity(c)");
  check_result(graph, kInput, "float32[4]{0,1,5,6}");
}

TEST_CASE("a replaced region leaves what others still read, and needs no kernel") {
  Graph graph = open_graph("input x: float32[4]; a = Neg(x); b = Abs(a); c = Sin(b); y = Add(c, a); output y, b");
  ok(graph.replace({"x"}, {"c", "b"}, {"Mine", {}, {{"mode", "fast"}}, "my.domain"}));
  CHECK(saved_nodes(graph) == "c,b=Mine(x) a=Neg(x) y=Add(c,a)");
  CHECK(describe(reopened(graph).outputs()) == "y:float32[4] b:float32[4]");
  CHECK(graph.opsets().back().domain == "my.domain");
  CHECK_FALSE(graph.nodes()[0].is_supported);
}

TEST_CASE("a bypass passes on the input that is not constant, and adds no node") {
  Graph graph = open_graph(R"(
    input x: float32[4]
    a = Mul(float32[]{2}, x); y = Relu(a); p, q = Split(x, num_outputs=2)
    output y, q)");
  check_error(graph.remove("Split#0"), "'q' is used too");
  ok(graph.remove("a"));
  CHECK(saved_nodes(graph) == "y=Relu(x) p,q=Split(x)");
  check_error(graph.remove("y"), "both must keep their names");
}

TEST_CASE("a new node stays once it is read") {
  Graph graph = open_graph(kMinMax);
  check_error(graph.add_node({"Neg", {"x"}}, {"a"}), "already is a tensor 'a'");
  ok(graph.add_node({"Neg", {"x"}}, {"unread"}));
  ok(graph.add_node({"Abs", {"x"}}, {"size"}));
  ok(graph.set_node_input("Max#0", 1, "size"));
  CHECK(saved_nodes(graph) == "size=Abs(x) a=Identity(x) b=Min(a,six) c=Max(b,size) y=Identity(c)");
}

TEST_CASE("edits reach into subgraphs") {
  Graph graph = open_graph(kBranches);
  check_error(graph.remove("t"), "2 tensors in subgraphs are named 't'");
  check_error(graph.retype("a", {"Add", {"u"}}), "only within a subgraph");
  check_error(graph.set_outputs({"u"}), "only within a subgraph");
  check_error(graph.retype("y", {"Relu"}), "has subgraphs");
  ok(graph.remove("u"));
  ok(graph.insert("Neg#0", {"Add", {"x"}}));
  ok(graph.insert("a", {"Mul", {2}}));
  check_result(graph, kInput, "float32[4]{-6,-1,-5,-9}");
  ok(graph.retype("Sin#0", {"Mul"}));
  check_error(graph.finish_edits(), "(Mul)");
}

TEST_CASE("a reference that fits nothing says why") {
  Graph graph = open_graph(kMinMax);
  check_error(graph.remove("Identity#2"), "2 Identity nodes, counted from 0");
  check_error(graph.remove("six"), "not a node");
  check_error(graph.remove(""), "there is no node ''");
}

}  // namespace
}  // namespace minirt::test
