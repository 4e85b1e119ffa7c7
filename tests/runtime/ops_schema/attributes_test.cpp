// An attribute that nothing reads is refused, unless it changes nothing.
#include <doctest/doctest.h>

#include "minirt/graph.hpp"
#include "onnx/export.h"
#include "support/node.h"
#include "support/scratch.h"

namespace minirt::test {
namespace {

constexpr const char* kImage = "float32[1,1,2,2]{1,2,3,4}";

TEST_CASE("an attribute that the operator does not read is refused by name") {
  const auto refused = [](const char* statements, const char* name) {
    check_node_refused(statements, {kImage}, ir::text("attribute '", name, "' would be ignored"));
  };
  check_node_refused("Conv(a, a, stride=[2,2])", {kImage}, "node 'y' (Conv): attribute 'stride'");
  check_node_refused("Conv(a, a, stride=[2,2])", {kImage}, "it reads strides");
  refused("Relu(a, alpha=0.1)", "alpha");
  refused("Relu(a, body={ output a })", "body");
  refused("com.microsoft.Gelu(a, approximate=1)", "approximate");
  // Those of a related operator, and of the private ones.
  refused("Conv(a, a, ceil_mode=1)", "ceil_mode");
  refused("Conv(a, a, activation_op=1)", "activation_op");
  refused("GlobalMaxPool(a, p=1)", "p");
  // Those of another opset.
  refused("opset 13; Squeeze(a, axes=[0])", "axes");
  refused("opset 11; Clip(a, min=0.0)", "min");
  refused("opset 7; Add(a, a, broadcast=1, axis=0)", "axis");
  refused("opset 24; Attention(a, a, a, left_window_size=0)", "left_window_size");
  refused("opset 28; MeanVarianceNormalization(a, epsilon=1.0)", "epsilon");
  // Those that an input or another attribute hides.
  refused("ReduceSum(a, int64[1]{2}, axes=[3])", "axes");
  refused("Pad(a, int64[8]{0}, float32[]{1}, value=2.0)", "value");
  refused("Constant(value_int=1, value_float=2.0)", "value_float");
  // Values that would change the result.
  refused(R"(Conv(a, a, order="NHWC"))", "order");
  refused("opset 6; Dropout(a, is_test=0)", "is_test");
  refused(R"(opset 10; Resize(a, float32[4]{1}, coordinate_transformation_mode="align_corners"))",
          "coordinate_transformation_mode");
}

TEST_CASE("so it is where the optimizer would fold, fuse or drop the node") {
  for (const char* statements : {
           "c = Neg(float32[]{1}, odd=1); Add(a, c)",
           "c = Conv(a, a); Relu(c, odd=1)",
           "i = Identity(a, odd=1); Neg(i)",
           "unused = Neg(a, odd=1); Abs(a)",
           "If(bool[]{1}, then_branch={ output a }, else_branch={ n = Neg(a, odd=1)\n output n })",
           "If(bool[]{1}, odd=1, then_branch={ output a }, else_branch={ output a })",
       }) {
    check_node_refused(statements, {kImage}, "attribute 'odd'");

    const std::string bytes = onnx::export_bytes(parse_model(graph_around(statements, {kImage})));
    Result<Graph> graph = Graph::load_from_memory(bytes.data(), bytes.size());
    REQUIRE(graph);
    const Result<OptimizeReport> report = graph->optimize();
    REQUIRE(!report);
    CHECK(report.error().message.find("attribute 'odd'") != std::string::npos);
  }
}

TEST_CASE("so it is inside a function, and in a call") {
  const auto load_call = [](const char* call, const char* body) {
    ir::Model model = parse_model(ir::text("opset 1 local; input x: float32[1]; y = ", call, "; output y"));
    ir::Model inner = parse_model(ir::text("input p: float32; q = ", body, "; output q"));
    model.functions.push_back({.domain = "local",
                               .name = "F",
                               .opsets = inner.opsets,
                               .attribute_names = {"slope"},
                               .body = std::move(inner.graph)});
    load(std::move(model));
  };
  CHECK_NOTHROW(load_call("local.F(x, slope=1.0)", "Neg(p)"));
  check_fails([&] { load_call("local.F(x, slop=1.0)", "Neg(p)"); }, "attribute 'slop'");
  check_fails([&] { load_call("local.F(x)", "Neg(p, odd=1)"); }, "attribute 'odd'");
}

TEST_CASE("what old exporters wrote, and changes nothing, is accepted") {
  for (const char* statements : {
           R"(opset 9; const s: float32[1] = {1};
              BatchNormalization(a, s, s, s, s, spatial=0, is_test=1, momentum=0.9, consumed_inputs=[0,0,0,1,1]))",
           "opset 7; Dropout(a, is_test=1, ratio=0.5)",
           "opset 7; Add(a, float32[]{0}, broadcast=1)",
           "opset 6; Relu(a, consumed_inputs=[0])",
           R"(opset 8; MaxPool(a, kernel_shape=[1,1], dilations=[1,1], ceil_mode=0, order="NCHW"))",
           R"(opset 7; Conv(a, float32[1,1,1,1]{1}, auto_pad="SAME_UPPER", pads=[0,0,0,0], use_cudnn=1))",
           "opset 18; ReduceMean(a, axes=[0])",
           "Identity(a, __source=1)",
           "MYSELU(a, attr1=1)",
       }) {
    INFO(std::string(statements));
    CHECK_NOTHROW(load(graph_around(statements, {kImage})));
  }
}

}  // namespace
}  // namespace minirt::test
