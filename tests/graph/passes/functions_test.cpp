// Inlining of model-local functions.
#include <doctest/doctest.h>

#include "checks.h"
#include "ir/failure.h"
#include "support/scratch.h"

namespace minirt::test {
namespace {

/// Calls are written `local.Name(...)`.
ir::Model parse_caller(const std::string& text) { return parse_model("opset 1 local; " + text); }

/// In `body`, a string attribute "@name" refers to the caller's attribute.
ir::Function& define(ir::Model& model, const std::string& name, const std::string& body) {
  ir::Model parsed = parse_caller(body);
  std::vector<ir::Graph*> graphs{parsed.graph.get()};
  for (std::size_t index = 0; index < graphs.size(); ++index) {
    for (ir::Node& node : graphs[index]->nodes()) {
      for (const ir::Subgraph& subgraph : node.subgraphs()) graphs.push_back(subgraph.graph.get());
      for (ir::Attribute attribute : ir::Attributes(node.attributes)) {
        if (attribute.strings.empty() || !attribute.strings[0].starts_with('@')) continue;
        attribute.kind = ir::AttributeKind::Reference;
        attribute.strings[0].erase(0, 1);
        node.attributes.set(attribute);
      }
    }
  }
  model.functions.push_back(
      {.domain = "local", .name = name, .opsets = parsed.opsets, .body = std::move(parsed.graph)});
  return model.functions.back();
}

void check_inlines_to(ir::Model& model, const std::string& graph) {
  passes::inline_functions(model);
  CHECK(model.functions.empty());
  CHECK(op_types(*model.graph) == op_types(*parse_model(graph).graph));
  CHECK(behaviour_change(graph, model) == "");
}

TEST_CASE("attributes come from the call, from a default, or not at all, through nested calls") {
  ir::Model model = parse_caller(
      "input x: float32[9]; a = local.Outer(x, slope=0.5); b = local.Outer(x); c = local.Inner(x); output a, b, c");
  define(model, "Inner", R"(input p: float32; q = LeakyRelu(p, alpha="@leak"); output q)");
  define(model, "Outer", R"(input p: float32; n = Neg(p); q = local.Inner(n, leak="@slope"); output q)")
      .attribute_defaults.set({"slope", 3.0F});
  check_inlines_to(model,
                   "input x: float32[9]; n = Neg(x); a = LeakyRelu(n, alpha=0.5); m = Neg(x); "
                   "b = LeakyRelu(m, alpha=3.0); c = LeakyRelu(x); output a, b, c");
}

TEST_CASE("overloads are told apart") {
  ir::Model model = parse_caller("input x: float32[9]; a = local.F(x); b = local.F(x); output a, b");
  model.graph->nodes().back().overload = "second";
  define(model, "F", "input p: float32; q = Neg(p); output q");
  define(model, "F", "input p: float32; q = Abs(p); output q").overload = "second";
  check_inlines_to(model, "input x: float32[9]; a = Neg(x); b = Abs(x); output a, b");
}

TEST_CASE("inputs and outputs may be omitted, repeated or passed through") {
  ir::Model model = parse_caller("input x: float32[9]; a, b, _, c = local.F(x, _, float32[]{0}); output a, b, c");
  define(model, "F", "input p: float32; input l: float32; input h: float32; q = Clip(p, l, h); output q, q, q, p");
  check_inlines_to(
      model, "input x: float32[9]; a = Clip(x, _, float32[]{0}); b = Identity(a); c = Identity(x); output a, b, c");
}

TEST_CASE("calls work inside subgraphs, subgraphs inside functions, and subgraphs as attributes") {
  ir::Model model = parse_caller(
      "input x: float32[9]; y = local.Choose(x, bool[]{1}, body={ t = local.Choose(x, bool[]{0}, "
      "body={ u = Abs(x); output u }, slope=2.0); output t }); output y");
  define(model, "Choose",
         R"(input p: float32; input c: bool
            q = If(c, then_branch="@body", else_branch={ e = LeakyRelu(p, alpha="@slope"); output e }); output q)");
  passes::inline_functions(model);
  CHECK(behaviour_change("input x: float32[9]; y = LeakyRelu(x, alpha=2.0); output y", model) == "");
}

TEST_CASE("recursion, runaway expansion and wrong calls are refused") {
  const auto call = [](int callee) { return ir::text("q = local.F", callee, "(p); output q"); };
  ir::Model model = parse_caller("input p: float32[1]; " + call(0));
  std::string message;
  SUBCASE("recursion") {
    define(model, "F0", "input p: float32; " + call(1));
    define(model, "F1", "input p: float32; " + call(0));
    message = "function 'F0' is recursive";
  }
  SUBCASE("doubling") {
    for (int level = 0; level < 80; ++level) {
      define(model, ir::text("F", level),
             ir::text("input a: float32; p = local.F", level + 1, "(a); ", call(level + 1)));
    }
    message = "expand to more than";
  }
  SUBCASE("a long name for each of many nodes") {
    std::string body = "input p: float32; ";
    for (int node = 0; node < 200; ++node) body += ir::text("n", node, " = Neg(p); ");
    define(model, "F0", body + "output n0");
    model.graph->nodes().front().name.assign(1'000'000, 'n');
    message = "expand to more than 256 MiB";
  }
  SUBCASE("depth") {
    for (int level = 0; level < 300; ++level)
      define(model, ir::text("F", level), "input p: float32; " + call(level + 1));
    message = "nested more than";
  }
  SUBCASE("too many inputs") {
    define(model, "F0", "q = Constant(value_int=1); output q");
    message = "node 'q' (F0): the function has only 0 inputs";
  }
  check_fails([&] { passes::inline_functions(model); }, message);
}

}  // namespace
}  // namespace minirt::test
