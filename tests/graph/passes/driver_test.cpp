// What holds whatever the rules: selection, types, subgraphs, termination.
#include "passes/driver.h"

#include <doctest/doctest.h>

#include "checks.h"
#include "ir/failure.h"
#include "support/scratch.h"

namespace minirt::test {
namespace {

using passes::Purpose;
using passes::Rewriter;

ir::Model typed(std::string_view graph) {
  ir::Model model = parse_model(graph);
  passes::infer_types(*model.graph, semantics());
  return model;
}

std::string output_type(const ir::Graph& graph) { return ir::describe(graph.outputs().front()->type); }

TEST_CASE("passes are chosen by name and by purpose") {
  const std::string graph =
      "input x: float32[2,2]; i = Identity(x); p = MatMul(i, x); y = Add(p, float32[]{1}); output y";
  CHECK(simplified(graph).ops() == "Gemm");
  CHECK(simplified(graph, {.purpose = Purpose::Run}).ops() == "MatMul Add");
  CHECK(simplified(graph, {.skip = {"eliminate_identity"}}).ops() == "Identity Gemm");
  CHECK(simplified(graph, {.passes = {"eliminate_identity"}}).ops() == "MatMul Add");
  CHECK_THROWS_WITH(simplified(graph, {.passes = {"nope"}}), "there is no pass named 'nope'");
  CHECK_THROWS_WITH(simplified(graph, {.skip = {"nope"}}), "there is no pass named 'nope'");
}

TEST_CASE("declared shapes are not trusted") {
  const std::string graph = "input x: float32[?]; a = Neg(x); y = Shape(a); output y";
  ir::Model model = parse_model(graph);
  model.graph->nodes().front().output()->declared = ir::Declaration{{DType::Float32, ir::Shape{7}}};
  CHECK(passes::simplify(model, semantics()).fired.empty());
  CHECK(behaviour_change(graph, model) == "");
}

TEST_CASE("types are refined as shapes fold") {
  const Simplified result = simplified(
      "input x: float32[2,6]; s = Shape(x); h = Div(s, int64[2]{2,1}); t = Mul(h, int64[2]{1,2}); r = Reshape(x, t); "
      "y = Neg(r); output y");
  CHECK(result.ops() == "Reshape Neg");
  CHECK(output_type(*result.model.graph) == "float32[1,12]");
}

TEST_CASE("an invalid node fails by name, unless it is in a subgraph") {
  check_fails([&] { typed("input x: float32[2]; y = Add(x, float32[3]{1}); output y"); }, "node 'y' (Add): ");
  const Simplified result = simplified(
      "input c: bool[]; input x: float32[2]; y = If(c, else_branch={ e = Neg(x); output e }, then_branch={ "
      "a = Transpose(x, perm=[4,4]); b = Transpose(a, perm=\"text\"); d = Squeeze(); f = Squeeze(d, int64[1]{99}); "
      "g = Concat(b, f); h = Conv(g); t = Add(h, float32[]{1}); output t }); output y");
  CHECK(result.last_node().subgraph("then_branch")->nodes().size() == 7);
}

TEST_CASE("the inputs of a Loop's body have types but no shapes") {
  const std::string graph =
      "input x: float32[1]; y, sizes = Loop(int64[]{3}, _, x, body={ input i: int64[]; input c: bool[]; "
      "input v: float32[1]; more = Identity(c); w = Concat(v, v, axis=0); n = Size(v); output more, w, n }); "
      "output y, sizes";
  const Simplified result = simplified(graph);
  CHECK(ir::describe(result.last_node().subgraph("body")->inputs()[2]->type) == "float32[*]");
  CHECK(behaviour_change(graph, result.model) == "");
}

TEST_CASE("subgraphs are simplified, and in a file compute their own outputs") {
  const std::string graph =
      "input c: bool[]; input x: float32[2]; y = If(c, else_branch={ e = Mul(x, float32[]{1}); output e }, "
      "then_branch={ n = Neg(float32[]{2}); a = Add(x, n); t = Identity(a); output t }); output y";
  const Simplified file = simplified(graph);
  CHECK(op_types(*file.last_node().subgraph("then_branch")) == "Add");
  CHECK(op_types(*file.last_node().subgraph("else_branch")) == "Identity");
  CHECK(behaviour_change(graph, file.model) == "");
  CHECK(op_types(*simplified(graph, {.purpose = Purpose::Run}).last_node().subgraph("else_branch")) == "");
}

TEST_CASE("nothing is fused across the edge of a subgraph, or out from under one") {
  const PassCheck pass("fuse_consecutive_log_softmax", "input c: bool[]; input x: float32[4]; s = Softmax(x); ");
  pass.holds_back("y = If(c, then_branch={ t = Log(s); output t }, else_branch={ e = Neg(x); output e })");
  pass.holds_back("l = Log(s); y = If(c, then_branch={ t = Neg(s); output t }, else_branch={ e = Neg(l); output e })");
}

TEST_CASE("deeply nested Ifs collapse") {
  std::string graph = "v0 = Neg(x); output v0";
  for (int depth = 1; depth <= 30; ++depth) {
    graph = ir::text("v", depth, " = If(", depth % 2 == 0 ? "c" : "bool[]{1}", ", then_branch={ ", graph,
                     " }, else_branch={ e = Identity(x); output e }); output v", depth);
  }
  CHECK(simplified("input c: bool[]; input x: float32[2]; " + graph).report.count("eliminate_if_with_const_cond") ==
        15);
}

TEST_CASE("an unknown operator keeps its place, and the passes work around it") {
  const Simplified result = simplified(
      "opset 1 mine; a = mine.Identity(float32[2]{1,2}, level=3); b = Transpose(a); c = Transpose(b); "
      "d = Mul(c, float32[]{1}); e = Mul(d, float32[2]{1}); y = Identity(e); output y");
  CHECK(result.model.graph->nodes().size() == 2);
  CHECK(result.model.graph->nodes().front().attributes.get_int("level") == 3);
  CHECK(result.last_node().op_type == "Mul");
}

bool lower_to_private(Rewriter& graph, ir::Node& exp) {
  const ir::Node* negation = Rewriter::sole_producer(exp.input(0), "Neg");
  if (negation == nullptr) return false;
  graph.replace(exp, "Decay", {graph.add("Abs", negation->inputs())}, {}, "private");
  return true;
}

bool mark_once(Rewriter& /*graph*/, ir::Node& node) {
  const bool is_new = !node.attributes.has("seen");
  node.attributes.set({"seen", 1});
  return is_new;
}

TEST_CASE("other rules run through the driver, on the nodes that they make too") {
  constexpr passes::Rule kRules[] = {{"lower", "Log Exp", lower_to_private}, {"mark", "private.Decay Abs", mark_once}};
  ir::Model model = typed("input x: float32[?,2]; n = Neg(x); y = Exp(n); output y");
  CHECK(passes::rewrite(model, semantics(), kRules, {.skip = {"lower"}}).fired.empty());
  const passes::Report report = passes::rewrite(model, semantics(), kRules, {});
  CHECK(report.count("lower") == 1);
  CHECK(report.count("mark") == 2);
  CHECK(model.graph->nodes().size() == 2);
  CHECK(ir::describe(model.graph->nodes().front().output()->type) == "float32[?,2]");
  CHECK(output_type(*model.graph) == "float32[?,2]");
}

bool swap_operands(Rewriter& graph, ir::Node& add) {
  graph.replace(add, "Add", {add.input(1), add.input(0)});
  return true;
}

TEST_CASE("a rule that never comes to rest is stopped") {
  constexpr passes::Rule kRules[] = {{"swap", "Add", swap_operands}};
  const std::string graph = "input a: float32[2]; input b: float32[2]; y = Add(a, b); output y";
  ir::Model model = typed(graph);
  CHECK(passes::rewrite(model, semantics(), kRules, {}).count("swap") > 1);
  CHECK(behaviour_change(graph, model) == "");
}

/// Counts the questions that the passes ask, which stand for their work.
class CountingSemantics final : public ir::Semantics {
 public:
  std::vector<ir::ValueType> infer(const ir::Node& node) const override { return asked(node).infer(node); }
  bool is_pure(const ir::Node& node) const override { return asked(node).is_pure(node); }
  std::optional<std::vector<ir::Tensor>> evaluate(const ir::Node& node, std::size_t max_bytes) const override {
    return asked(node).evaluate(node, max_bytes);
  }

  mutable std::size_t work = 0;

 private:
  const ir::Semantics& asked(const ir::Node& node) const {
    work += node.inputs().size();
    return semantics();
  }
};

std::size_t work_for_chain(int length) {
  std::string graph = "input v0: float32[1,2]; ";
  for (int link = 0; link < length; ++link) {
    graph += ir::text("s", link, " = Shape(v", link, "); r", link, " = Reshape(v", link, ", s", link, "); v", link + 1,
                      " = Concat(r", link, ", v0, axis=0); ");
  }
  ir::Model model = parse_model(graph + ir::text("output v", length));
  const CountingSemantics counter;
  passes::simplify(model, counter);
  CHECK(op_types(*model.graph) == "Concat");
  return counter.work;
}

TEST_CASE("work grows in proportion to a chain in which each fold enables the next") {
  CHECK(work_for_chain(400) < 11 * work_for_chain(40));
}

}  // namespace
}  // namespace minirt::test
