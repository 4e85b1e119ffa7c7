// New inputs, weights and nodes with several outputs, and edits of all nodes of a type.
#include <doctest/doctest.h>

#include "graphs.h"

namespace minirt::test {
namespace {

Tensor numbers(const Shape& shape, const std::vector<double>& values) { return *Tensor::copy_of(shape, values); }

TEST_CASE("a new input stays, whether it is read or not") {
  Graph graph = open_graph(kMinMax);
  check_error(graph.add_input("a", {4}, DType::Float32), "already is a tensor 'a'");
  check_error(graph.add_input("gain", {4}, DType::Undefined), "needs a type");
  ok(graph.add_input("gain", {"n", 1}, DType::Float32));
  ok(graph.add_input("spare", {}, DType::Bool));
  ok(graph.insert("y", {"Mul", {"gain"}}));
  CHECK(describe(reopened(graph).inputs()) == "x:float32[4] gain:float32[n,1] spare:bool[]");
  CHECK(describe(reopened(graph).outputs()) == "y:float32[n,4]");
}

TEST_CASE("a new node has several outputs, and may omit some") {
  Graph graph = open_graph(kMinMax);
  check_error(graph.add_node({"Neg", {"x"}}, {""}), "needs an output");
  ok(graph.add_node({"TopK", {"y", 2}}, {"", "places"}));
  ok(graph.add_node({"Unique", {"y"}}, {"kinds", "", "", "counts"}));
  ok(graph.set_outputs({"places", "counts"}));
  CHECK(describe(reopened(graph).outputs()) == "places:int64[2] counts:int64[?]");
  check_result(graph, "float32[4]{1,5,2,4}", "int64[2]{1,3}");
}

TEST_CASE("a weight keeps its type, and a scalar fills its shape") {
  Graph graph = open_graph(R"(
    opset 13; input x: int32[2]; const w: int32[2] = {1,2}
    a = Mul(x, w); k = Constant(value=int32[]{0}); y = Add(a, k); output y: int32[2])");
  check_error(graph.set_weight("a", numbers({}, {1})), "'a' is no initializer");
  check_error(graph.set_weight("x", numbers({}, {1})), "'x' is no initializer");
  check_error(graph.set_weight("w", numbers({2}, {1, 0.5})), "int32, cannot hold 0.5");
  ok(graph.set_weight("w", numbers({}, {3})));
  check_result(graph, "int32[2]{1,2}", "int32[2]{3,6}");
  ok(graph.set_weight("k", numbers({2, 1}, {0, 10})));
  CHECK(describe(reopened(graph).outputs()) == "y:int32[2,2]");
  check_result(graph, "int32[2]{1,2}", "int32[2,2]{3,6,13,16}");
  ok(graph.set_weight("w", numbers({3}, {1, 2, 3})));
  check_error(graph.finish_edits(), "(Mul)");
}

TEST_CASE("a weight of four bits takes only the numbers that those hold") {
  Graph graph = open_graph(R"(
    opset 21; input x: float32[2]; const w: int4[2] = {1,2}
    d = DequantizeLinear(w, float32[]{1}); y = Add(x, d); output y)");
  check_error(graph.set_weight("w", numbers({2}, {7, 8})), "int4, cannot hold 8");
  check_error(graph.set_weight("w", numbers({}, {-9})), "int4, cannot hold -9");
  ok(graph.set_weight("w", numbers({2}, {-8, 7})));
  check_result(graph, "float32[2]{0}", "float32[2]{-8,7}");
}

TEST_CASE("Type#all stands for each node of that type, in subgraphs too") {
  Graph graph = open_graph(R"(
    opset 13; input x: float32[2]
    a = Relu(x); b = If(bool[]{1}, then_branch={ t = Relu(a); output t }, else_branch={ u = Neg(a); output u })
    y = Identity(b); output y: float32[2])");
  check_error(graph.retype("Conv#all", {"Neg"}), "has no Conv node");
  check_error(graph.set_outputs({"Relu#all"}), "one node or tensor is meant");
  ok(graph.retype("Relu#all", {"LeakyRelu"}));
  check_error(graph.remove_attribute("LeakyRelu#all", "alpha"), "no attribute 'alpha'");
  ok(graph.set_attribute("LeakyRelu#all", {"alpha", 0.5}));
  check_result(graph, "float32[2]{-8,8}", "float32[2]{-2,8}");
  ok(graph.insert("LeakyRelu#all", {"Mul", {3}}));
  ok(graph.set_node_input("Mul#all", 1, 2));
  check_result(graph, "float32[2]{-8,8}", "float32[2]{-8,32}");
  ok(graph.remove_attribute("LeakyRelu#1", "alpha"));
  ok(graph.remove_attribute("LeakyRelu#all", "alpha"));
  CHECK(graph.nodes().front().attributes.empty());
  ok(graph.remove("LeakyRelu#all"));
  check_result(graph, "float32[2]{-8,8}", "float32[2]{-32,32}");
}

TEST_CASE("an edit that is refused for one node of a type changes none") {
  Graph graph = open_graph("opset 13; input x: float32[2]; a = Neg(x); y = Neg(a); output y: float32[2]");
  check_error(graph.remove("Neg#all"), "is all that lies between");
  CHECK(saved_nodes(graph) == "a=Neg(x) y=Neg(a)");
}

}  // namespace
}  // namespace minirt::test
