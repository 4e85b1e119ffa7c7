// Activations and the other functions of one element.
#include "ops/math/unary.h"

#include <doctest/doctest.h>

#include "support/node.h"

namespace minirt::test {
namespace {

TEST_CASE("activations read their attributes, and have ONNX's defaults") {
  const auto check = [](std::string_view call, std::string_view values) {
    for (const char* type : {"float32[3]", "float64[3]"}) {
      check_node(call, {ir::text(type, "{-2, 0.5, 4}")}, {ir::text(type, values)}, kTolerance);
    }
  };
  check("Relu(a)", "{0, 0.5, 4}");
  check("LeakyRelu(a)", "{-0.02, 0.5, 4}");
  check("LeakyRelu(a, alpha=0.5)", "{-1, 0.5, 4}");
  check("ThresholdedRelu(a)", "{0, 0, 4}");
  check("HardSigmoid(a)", "{0.1, 0.6, 1}");
  check("HardSigmoid(a, alpha=0.1, beta=0.3)", "{0.1, 0.35, 0.7}");
  check("HardSwish(a)", "{-0.3333333, 0.2916667, 4}");
  check("Elu(a, alpha=2.0)", "{-1.7293294, 0.5, 4}");
  check("Selu(a)", "{-1.5201665, 0.5253505, 4.202804}");
  check("Celu(a, alpha=2.0)", "{-1.2642411, 0.5, 4}");
  check("Swish(a)", "{-0.2384058, 0.3112297, 3.9280552}");
  check("Gelu(a)", "{-0.0455003, 0.3457312, 3.9998733}");
  check("Gelu(a, approximate=\"tanh\")", "{-0.0454023, 0.3457140, 3.9999298}");
  check_node_refused("Gelu(a, approximate=\"fast\")", {"float32[1]{0}"}, "fast");
}

TEST_CASE("float64 keeps its precision") {
  check_node("Sqrt(a)", {"float64[2]{2, 1e300}"}, {"float64[2]{1.4142135623730951, 1e150}"});
  check_node("Clip(a, float64[]{0.1}, float64[]{0.3})", {"float64[2]{0, 1}"}, {"float64[2]{0.1, 0.3}"});
}

TEST_CASE("functions of integers are exact") {
  check_node("Abs(a)", {"int64[3]{-9007199254740993, 4, -9223372036854775808}"},
             {"int64[3]{9007199254740993, 4, -9223372036854775808}"});
  check_node("Abs(a)", {"uint8[1]{200}"}, {"uint8[1]{200}"});
  check_node("Neg(a)", {"int8[3]{-128, 0, 5}"}, {"int8[3]{-128, 0, -5}"});
  check_node("Sign(a)", {"int32[3]{-7, 0, 7}"}, {"int32[3]{-1, 0, 1}"});
  check_node("Sign(a)", {"uint16[2]{0, 65535}"}, {"uint16[2]{0, 1}"});
  check_node("Relu(a)", {"int16[2]{-3, 3}"}, {"int16[2]{0, 3}"});
}

TEST_CASE("Clip takes its bounds from attributes, constants or inputs") {
  const std::string_view x = "float32[4]{-inf, -1, 3, inf}";
  check_node("opset 6; Clip(a, min=0.0)", {x}, {"float32[4]{0, 0, 3, inf}"});
  check_node("Clip(a, _, float32[]{2})", {x}, {"float32[4]{-inf, -1, 2, 2}"});
  check_node("Clip(a, b, c)", {x, "float32[]{0}", "float32[1]{2}"}, {"float32[4]{0, 0, 2, 2}"});
  check_node("Clip(a, b, c)", {x, "float32[]{2}", "float32[]{1}"}, {"float32[4]{1}"});
  check_node("Clip(a, int8[]{-1}, int8[]{1})", {"int8[3]{-5, 0, 5}"}, {"int8[3]{-1, 0, 1}"});
  check_node_refused("Clip(a, b)", {x, "float32[4]{0}"}, "must be a scalar");
}

TEST_CASE("Requant computes in double, and gives float32") {
  // In float32, 0.7F * 10 would round up to 7.
  check_node("Requant(a, scale=10.0, shift=0)", {"float32[3]{0.1, 0.7, -0.1}"}, {"float32[3]{1, 6, -2}"});
  check_node("Requant(a, scale=23.0, shift=8)", {"int32[2]{100, -100}"}, {"float32[2]{8, -9}"});
  check_node_refused("Requant(a, scale=1.0)", {"float32[1]{0}"}, "shift");
  check_node_refused("Requant(a, scale=1.0, shift=100000)", {"float32[1]{0}"}, "shift");
}

TEST_CASE("a function survives being written to attributes") {
  ir::Attributes attributes;
  CHECK(runtime::read_unary(attributes).op == kernels::UnaryOp::Identity);
  runtime::write_unary(attributes, {kernels::UnaryOp::Clip, -1, 6}, "after_");
  const kernels::Unary read = runtime::read_unary(attributes, "after_");
  CHECK(read.op == kernels::UnaryOp::Clip);
  CHECK(read.alpha == -1);
  CHECK(read.beta == 6);
  CHECK(runtime::read_unary(attributes).op == kernels::UnaryOp::Identity);
}

TEST_CASE("Expm1 and Log1p keep small arguments") {
  for (const char* call : {"Expm1(a)", "Log1p(a)"})
    check_node(call, {"float32[2]{1e-20,-1e-20}"}, {"float32[2]{1e-20,-1e-20}"}, kTolerance);
  check_node("Expm1(a)", {"float32[3]{1,-inf,inf}"}, {"float32[3]{1.71828183,-1,inf}"}, kTolerance);
  check_node("Log1p(a)", {"float32[3]{1,-1,-2}"}, {"float32[3]{0.69314718,-inf,nan}"}, kTolerance);
}

TEST_CASE("gated units") {
  const Literals inputs{"float32[2]{1,-1}", "float32[2]{2,3}"};
  check_node("SwiGLU(a, b, alpha=2.0)", inputs, {"float32[2]{1.76159416,-0.35760877}"}, kTolerance);
  check_node("GeGLU(a, b)", inputs, {"float32[2]{1.68268949,-0.47596576}"}, kTolerance);
  check_node(R"(GeGLU(a, b, approximate="tanh"))", inputs, {"float32[2]{1.68238398,-0.47642403}"}, kTolerance);
  check_node_refused("SwiGLU(a, b)", {"float32[2]{1}", "float32[1]{1}"}, "must be [2]");
}

}  // namespace
}  // namespace minirt::test
