// The passes that change how a model looks from outside, and freezing.
#include <doctest/doctest.h>

#include "checks.h"
#include "ir/failure.h"
#include "support/run.h"

namespace minirt::test {
namespace {

std::string names_of(const std::vector<ir::Value*>& values) {
  std::string names;
  for (const ir::Value* value : values) names += (names.empty() ? "" : " ") + value->name;
  return names;
}

Tensors run_as_written(const ir::Model& model, const Tensors& inputs) {
  return run(load(model.clone(), reference_options()), inputs);
}

TEST_CASE("rewrite_input_dtype") {
  const Simplified result = simplified(
      "input n: int64[2]; input x: float32[2]; input d: int64[] = {5}; input o: int64[]; y = Add(n, d); output y, o",
      {.passes = {"rewrite_input_dtype"}});
  CHECK(result.ops() == "Cast Add");
  CHECK(names_of(result.model.graph->inputs()) == "n x d o");
  const Tensors outputs = run_as_written(
      result.model, {parse_tensor("int32[2]{1,-2}"), parse_tensor("float32[2]{0}"), parse_tensor("int64[]{0}")});
  CHECK(difference(outputs[0], parse_tensor("int64[2]{6,3}")) == "");
  PassCheck("rewrite_input_dtype", "").holds_back("input n: int32[2]; y = Neg(n)");
}

TEST_CASE("rename_input_output") {
  const Simplified result =
      simplified("input a: float32[]; input w: float32[] = {1}; output_0 = Neg(a); y = Sub(output_0, w); output y, a",
                 {.passes = {"rename_input_output"}});
  CHECK(names_of(result.model.graph->inputs()) == "input_0 w");
  CHECK(names_of(result.model.graph->outputs()) == "output_0 input_0");
  CHECK(result.last_node().input(0)->name != "output_0");
  CHECK(run_as_written(result.model, {parse_tensor("float32[]{2}")})[0].to_double() == -3);
  PassCheck("rename_input_output", "").holds_back("input input_0: float32[]; output_0 = Neg(input_0); output output_0");
}

TEST_CASE("set_unique_name_for_nodes") {
  const std::string graph = "input x: float32[2]; a = Neg(x); b = Neg(a); c = Neg(b); y = Neg(c); output y";
  ir::Model model = parse_model(graph);
  model.graph->nodes().back().name = "Neg_1";
  std::next(model.graph->nodes().begin())->name = "Neg_1";
  const passes::Options options{.passes = {"set_unique_name_for_nodes"}};
  CHECK(passes::simplify(model, semantics(), options).count("set_unique_name_for_nodes") == 3);
  std::string names;
  for (const ir::Node& node : model.graph->nodes()) names += node.name + " ";
  CHECK(names == "Neg_2 Neg_1 Neg_3 Neg_1_4 ");
  CHECK(behaviour_change(graph, model) == "");
  CHECK(passes::simplify(model, semantics(), options).fired.empty());
}

TEST_CASE("lift_lexical_references") {
  const PassCheck pass("lift_lexical_references", "input c: bool[]; input x: float32[2]; ");
  const Simplified result = pass.fires(
      "n = Neg(x); y = If(c, else_branch={ e = Abs(n); output e }, then_branch={ a = Abs(n); "
      "t = If(c, then_branch={ u = Add(a, x); output u }, else_branch={ v = Neg(a); output v }); output t })",
      "Neg If");
  const ir::Node& inner = result.last_node().subgraph("then_branch")->nodes().back();
  CHECK(result.last_node().attributes.get_strings("__control_inputs") == std::vector<std::string>{"n", "c", "x"});
  CHECK(inner.attributes.get_strings("__control_inputs") == std::vector<std::string>{"a", "x"});
  pass.holds_back(
      "y = If(c, then_branch={ t = Neg(int64[]{1}); output t }, else_branch={ e = Neg(int64[]{2}); output e })");
}

TEST_CASE("split_init and split_predict give the model back when they are chained") {
  const std::string graph =
      "input x: float32[2]; input d: float32[2] = {3}; c = Constant(value=float32[2]{1,2}); n = Neg(c); w = Exp(n); "
      "r = RandomUniformLike(c, seed=1.0, low=2.0, high=2.0); e = Neg(d); y = Sum(x, w, r, e); output y, n";
  const Simplified init = simplified(graph, {.passes = {"split_init"}});
  CHECK(init.ops() == "Constant Neg Exp");
  CHECK(names_of(init.model.graph->inputs()) == "");
  CHECK(names_of(init.model.graph->outputs()) == "c n w");
  const Simplified predict = simplified(graph, {.passes = {"split_predict"}});
  CHECK(predict.ops() == "RandomUniformLike Neg Sum");
  CHECK(names_of(predict.model.graph->inputs()) == "x d c n w");

  Tensors inputs{parse_tensor("float32[2]{5,-6}")};
  const Tensors expected = run_as_written(parse_model(graph), inputs);
  for (const ir::Tensor& result : run_as_written(init.model, {})) inputs.push_back(result);
  const Tensors got = run_as_written(predict.model, inputs);
  CHECK(got == expected);

  PassCheck("split_init", "").holds_back("y = Neg(float32[2]{1,2})");
  PassCheck("split_predict", "").holds_back("input x: float32[2]; y = Add(x, float32[2]{1,2})");
  CHECK_THROWS_AS(simplified(graph, {.passes = {"split_init", "split_predict"}}), ir::Failure);
}

TEST_CASE("an initializer that is an input is folded only once it is frozen") {
  ir::Model model =
      parse_model("input a: float32[] = {1}; input b: float32[] = {2}; c = Neg(a); d = Neg(b); output c, d");
  model.ir_version = 3;
  CHECK(passes::simplify(model, semantics()).fired.empty());
  CHECK(model.ir_version == 3);
  CHECK(passes::freeze_initializers(model, {"b"}) == 1);
  CHECK(model.ir_version == 4);
  passes::simplify(model, semantics());
  CHECK(op_types(*model.graph) == "Neg");
  CHECK(names_of(model.graph->inputs()) == "b");
}

TEST_CASE("a new initializer moves IR version 3 on, rather than become an input") {
  ir::Model model = parse_model("opset 8; y = Constant(value=float32[]{1}); output y");
  model.ir_version = 3;
  passes::simplify(model, semantics());
  CHECK(model.ir_version == 4);
  CHECK(model.graph->inputs().empty());
}

}  // namespace
}  // namespace minirt::test
