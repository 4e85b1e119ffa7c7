// The edges, the order and the copies of graphs.
#include <doctest/doctest.h>

#include "ir/failure.h"
#include "support/graph_text.h"
#include "support/numbers.h"
#include "support/scratch.h"

namespace minirt::ir {
namespace {

constexpr std::string_view kBranches = R"(
  input x: float32[2]; input c: bool[]
  a = Relu(x); b = Neg(x)
  y = If(c, then_branch={ output a }, else_branch={
    t = Abs(b)
    u = If(c, then_branch={ v = Add(t, x); output v }, else_branch={ output b })
    output u
  })
  output y)";

std::string names_of(const std::vector<Value*>& values) {
  std::string names;
  for (const Value* value : values) names += value->name;
  return names;
}

TEST_CASE("uses mirror the edges through random rewiring") {
  Graph graph;
  std::vector<Value*> values{&graph.add_input("a"), &graph.add_input("b"), &graph.add_input("c"), nullptr};
  Node& node = graph.add_node("Sum", 13, {});
  test::Random random(1);
  const auto any = [&] { return values[random.integer(0, 2)]; };
  for (int round = 0; round < 300; ++round) {
    node.set_input(random.integer(0, 9), values[random.integer(0, 3)]);
    if (round % 7 == 0) graph.set_outputs({any(), any()});
    if (round % 11 == 0) any()->replace_uses_with(*any());
    if (round % 50 == 0) node.set_inputs({any()});

    std::size_t edges = graph.outputs().size();
    for (const Value* input : node.inputs()) edges += input != nullptr ? 1 : 0;
    for (const Value& value : graph.values()) {
      edges -= value.uses().size();
      CHECK(value.is_graph_output() == (graph.outputs()[0] == &value || graph.outputs()[1] == &value));
      for (const Use& use : value.uses()) {
        CHECK((use.node != nullptr ? node.inputs() : graph.outputs())[use.index] == &value);
      }
    }
    CHECK(edges == 0);
  }
}

TEST_CASE("a node's captures are the outer values that it reads, and go with it") {
  Model model = test::parse_model(kBranches);
  Node& branches = model.graph->nodes().back();
  CHECK(names_of(branches.captures()) == "abcx");
  test::check_fails([&] { model.graph->remove(branches); }, "still used");
  model.graph->set_outputs({});
  model.graph->remove(branches);
  for (const Value& value : model.graph->values()) CHECK(value.uses().size() == (value.name == "x" ? 2 : 0));
}

TEST_CASE("sorting moves a node only for one that needs it, also through a capture") {
  Model model = test::parse_model(kBranches);
  Graph& graph = *model.graph;
  graph.sort_topologically();
  CHECK(test::op_types(graph) == "Relu Neg If");
  graph.add_node("Sin", 13, {graph.inputs()[0]});
  Node& late = graph.add_node("Cos", 13, {graph.inputs()[0]});
  graph.nodes().front().output()->replace_uses_with(*late.add_output("late"));
  graph.sort_topologically();
  CHECK(test::op_types(graph) == "Relu Neg Cos If Sin");
  late.set_input(0, graph.outputs()[0]);
  test::check_fails([&] { graph.sort_topologically(); }, "cycle");
}

TEST_CASE("a long chain in reverse order sorts without recursion") {
  Graph graph;
  Value* value = &graph.add_input("x");
  const Node* first = nullptr;
  for (int i = 0; i < 50'000; ++i) {
    Node& node = graph.add_node("Relu", 14, {value}, first);
    value = node.add_output(text("v", i));
    first = &node;
  }
  graph.sort_topologically();
  CHECK(graph.nodes().front().display_name() == "v0");
  CHECK(graph.nodes().back().output() == value);
}

TEST_CASE("a clone has edges of its own") {
  const Model model = test::parse_model(kBranches);
  const Model copy = model.clone();
  const std::vector<Value*> captures = copy.graph->nodes().back().captures();
  CHECK(names_of(captures) == "abcx");
  for (const Value* value : captures) CHECK(&value->graph() == copy.graph.get());
  CHECK(model.graph->inputs()[0]->uses().size() == 3);
}

}  // namespace
}  // namespace minirt::ir
