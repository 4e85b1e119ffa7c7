// Each rule of lowering fires where it should, holds back where it must, and keeps the result.

#include <doctest/doctest.h>

#include "lowered.h"

namespace minirt::test {
namespace {

constexpr std::string_view kValues = R"(
  input x: float32[2,4,3,5]
  input z: float32[2,4,3,5]
  const w: float32[4,4,3,3] = random
  const m: float32[5,5] = random
  const row: float32[5] = random
  const gain: float32[5] = random
)";

constexpr std::string_view kConv = "c = Conv(x, w, pads=[1,1,1,1]); ";

void check_lowering(std::string_view body, std::string_view expected, std::string_view values = kValues) {
  const std::string graph = ir::text(values, body, "; output y");
  INFO(graph);
  CHECK(operations(lowered(graph)) == expected);
  check_against_reference(graph, 1e-4);
}

// `polynomial` computes s, which is x + 0.044715 * x^3 in a GELU.
std::string tanh_gelu(std::string_view polynomial) {
  return ir::text(polynomial, "; a = Mul(s, float32[]{0.7978846}); t = Tanh(a); g = Add(t, float32[]{1}); ",
                  "h = Mul(g, float32[]{0.5}); y = Mul(x, h)");
}

TEST_CASE("spelled-out activations are recognized") {
  check_lowering("s = Sigmoid(x); y = Mul(x, s)", "Swish");
  check_lowering("k = Mul(x, float32[]{1.702}); s = Sigmoid(k); y = Mul(s, x)", "Swish");
  check_lowering("s = HardSigmoid(x, alpha=0.9); y = Mul(x, s)", "HardSwish");
  check_lowering("p = Softplus(x); t = Tanh(p); y = Mul(x, t)", "Mish");

  const std::string relu6 = "a = Add(x, float32[]{3}); r = Clip(a, float32[]{0}, float32[]{6}); ";
  check_lowering(relu6 + "p = Mul(x, r); y = Div(p, float32[]{6})", "HardSwish");
  check_lowering(relu6 + "g = Div(r, float32[]{6}); y = Mul(x, g)", "HardSwish");
  check_lowering(relu6 + "y = Div(r, float32[]{6})", "HardSigmoid");

  const std::string erf = "d = Div(x, float32[]{1.4142135}); e = Erf(d); g = Add(e, float32[]{1}); ";
  check_lowering(erf + "p = Mul(x, g); y = Mul(p, float32[]{0.5})", "Gelu");
  check_lowering(erf + "h = Mul(x, float32[]{0.5}); y = Mul(h, g)", "Gelu");
  check_lowering(erf + "h = Mul(float32[]{0.5}, g); y = Mul(x, h)", "Gelu");
  check_lowering(R"(c = Pow(x, float32[]{3}); k = Mul(c, float32[]{0.044715}); s = Add(x, k)
                    a = Mul(s, float32[]{0.7978846}); t = Tanh(a); g = Add(t, float32[]{1})
                    h = Mul(x, float32[]{0.5}); y = Mul(h, g))",
                 "Gelu");
  check_lowering(tanh_gelu("k = Mul(float32[]{0.044715}, x); q = Mul(x, k); c = Mul(x, q); s = Add(x, c)"), "Gelu");
  check_lowering(tanh_gelu("q = Mul(x, x); k = Mul(q, float32[]{0.044715}); f = Add(k, float32[]{1}); s = Mul(f, x)"),
                 "Gelu");
}

TEST_CASE("look-alikes of activations are left alone") {
  check_lowering("s = Sigmoid(z); y = Mul(x, s)", "Sigmoid Mul");
  check_lowering("s = Sigmoid(x); p = Mul(x, s); y = Sub(p, s)", "Sigmoid Mul Sub");
  check_lowering("a = Add(x, float32[]{1}); s = Sigmoid(a); y = Mul(x, s)", "Add+Sigmoid Mul");
  check_lowering("r = Clip(x, float32[]{0}, float32[]{6}); y = Div(r, float32[]{5})", "Clip Div");
  check_lowering(
      "d = Div(x, float32[]{1.5}); e = Erf(d); g = Add(e, float32[]{1}); p = Mul(x, g); y = Mul(p, float32[]{0.5})",
      "Div Erf Add Mul Mul");
  check_lowering(tanh_gelu("q = Mul(x, x); k = Mul(q, float32[]{0.044715}); s = Add(x, k)"),
                 "Mul Mul Add Mul+Tanh Add Mul Mul");
  SUBCASE("a constant that raises the rank") {
    check_lowering("k = Mul(x, float32[1,1,1,1,1]{2}); s = Sigmoid(k); y = Mul(x, s)", "Mul+Sigmoid Mul");
  }
  SUBCASE("terms that round") {
    check_lowering("a = Add(x, float32[]{12582912}); r = Sub(a, float32[]{12582912}); s = Sigmoid(r); y = Mul(x, s)",
                   "Add Sub+Sigmoid Mul");
  }
  SUBCASE("float64") { check_lowering("s = Sigmoid(x); y = Mul(x, s)", "Sigmoid Mul", "input x: float64[3];"); }
}

std::string layer_norm(std::string_view axis) {
  return ir::text("mean = ReduceMean(x, int64[1]{", axis, "}); d = Sub(x, mean); q = Pow(d, float32[]{2}); ",
                  "v = ReduceMean(q, int64[1]{", axis, "}); e = Add(v, float32[]{0.01}); s = Sqrt(e); ",
                  "n = Div(d, s); g = Mul(n, gain); y = Add(g, row)");
}

TEST_CASE("layer normalization is recognized on the last axis only") {
  check_lowering(layer_norm("-1"), "LayerNormalization");
  check_lowering(layer_norm("3"), "LayerNormalization");
  check_lowering(layer_norm("1"), "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add");
}

TEST_CASE("RMS normalization is recognized however it is spelled") {
  const std::string power = "q = Pow(x, float32[]{2}); v = ReduceMean(q, int64[1]{-1}); e = Add(v, float32[]{0.01}); ";
  for (const char* norm :
       {"s = Sqrt(e); n = Div(x, s)", "s = Sqrt(e); r = Div(float32[]{1}, s); n = Mul(x, r)",
        "s = Sqrt(e); r = Reciprocal(s); n = Mul(r, x)", "r = Pow(e, float32[]{-0.5}); n = Mul(x, r)"}) {
    check_lowering(power + norm + "; y = Mul(gain, n)", "RMSNormalization");
  }
  check_lowering(power + "s = Sqrt(e); n = Div(z, s); y = Mul(gain, n)", "Pow ReduceMean Add Sqrt Div Mul");
  const ir::Model in_halves =
      lowered("input h: float16[3,5]; x = Cast(h, to=1); " + power +
              "s = Sqrt(e); n = Div(x, s); c = Cast(n, to=10); y = Mul(c, float16[5]{2}); output y");
  CHECK(operations(in_halves) == "RMSNormalization");
}

TEST_CASE("a rotary embedding is recognized where it swaps the halves of the last axis") {
  constexpr std::string_view kHeads =
      "input x: float32[2,3,4,4]; input cos: float32[2,1,4,4]; input sin: float32[4,4]; ";
  const auto rotation = [](const char* negated, const char* kept, int axis) {
    const auto slice = [&](const char* bounds) { return ir::text("Slice(x, ", bounds, ", int64[1]{", axis, "}); "); };
    return ir::text("b = ", slice(negated), "a = ", slice(kept), "n = Neg(b); t = Concat(n, a, axis=", axis,
                    "); p = Mul(x, cos); q = Mul(sin, t); y = Add(p, q)");
  };
  const char* const front = "int64[1]{0}, int64[1]{2}";
  const char* const back = "int64[1]{-2}, int64[1]{999}";
  check_lowering(rotation(back, front, -1), "RotaryEmbedding", kHeads);
  check_lowering(rotation(back, front, 3), "RotaryEmbedding", kHeads);
  for (const std::string& other : {rotation(back, front, 2), rotation(front, back, 3),
                                   rotation("int64[1]{1}, int64[1]{4}", "int64[1]{0}, int64[1]{1}", 3)}) {
    check_lowering(other, "Slice Slice Neg Concat Mul Mul Add", kHeads);
  }
}

TEST_CASE("layer normalization is recognized however it is spelled") {
  const std::string start = "mean = ReduceMean(x, int64[1]{-1}); d = Sub(x, mean); ";
  const std::string end =
      "; v = ReduceMean(q, int64[1]{-1}); e = Add(float32[]{0.01}, v); s = Sqrt(e); n = Div(d, s); ";
  check_lowering(start + "q = Mul(d, d)" + end + "y = Mul(gain, n)", "LayerNormalization");
  check_lowering(start + "again = Sub(x, mean); q = Mul(again, again)" + end + "y = Mul(n, gain)",
                 "LayerNormalization");
  check_lowering(start + "q = Mul(d, d)" + end + "g = Mul(n, gain); y = Sub(g, d)",
                 "ReduceMean Sub LayerNormalization Sub");
  check_lowering(start + "q = Mul(d, d)" + end + "g = Mul(n, gain); y = Sub(g, s)",
                 "ReduceMean Sub Mul ReduceMean Add Sqrt Div Mul Sub");
  check_lowering(start + "q = Pow(d, float32[]{4})" + end + "y = Mul(n, gain)",
                 "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul");
}

TEST_CASE("activations and residuals join the epilogue") {
  const std::string conv(kConv);
  check_lowering(conv + "y = Relu(c)", "Conv+Relu");
  check_lowering(conv + "y = Clip(c, float32[]{-0.5}, float32[]{1})", "Conv+Clip");
  check_lowering(conv + "s = Sigmoid(c); a = Mul(c, s); y = Add(z, a)", "Conv+Swish+Add");
  check_lowering(conv + "a = Add(c, z); y = LeakyRelu(a)", "Conv+Add+LeakyRelu");
  check_lowering(conv + R"(y = Plugin(c, row, name="MYSELU", info=""))", "Conv+MYSELU");
  check_lowering("c = ConvTranspose(x, w); y = Tanh(c)", "ConvTranspose+Tanh");
  check_lowering("p = MatMul(x, m); s = Div(p, float32[]{8}); b = Add(row, s); g = Gelu(b); y = Add(g, z)",
                 "MatMul+Div+Add+Gelu+Add");
  check_lowering("g = Gemm(m, m, row, transB=1, alpha=2.0); y = Relu(g)", "Gemm+Relu");
  check_lowering("a = Add(x, z); y = Relu(a)", "Add+Relu");
}

TEST_CASE("the epilogue takes only what is its own") {
  const std::string conv(kConv);
  check_lowering(conv + "r = Relu(c); y = Sub(r, c)", "Conv Relu Sub");
  check_lowering(conv + "r = Relu(c); y = Tanh(r)", "Conv+Relu Tanh");
  check_lowering(conv + "y = Add(c, row)", "Conv Add");
  check_lowering(conv + "y = Mul(c, float32[]{2})", "Conv Mul");
  check_lowering(conv + "bound = ReduceMax(z, keepdims=0); y = Clip(c, _, bound)", "Conv ReduceMax Clip");
  check_lowering("p = MatMul(x, m); b = Add(p, row); y = Mul(b, float32[]{2})", "MatMul+Add Mul");
  check_lowering("p = MatMul(x, m); y = Mul(p, float32[]{0})", "MatMul Mul");
}

TEST_CASE("a residual that turns out to broadcast is added on its own") {
  const std::string graph =
      "input x: float32[1,2,?,?]; input z: float32[1,2,?,?]; const w: float32[2,2,1,1] = random\n"
      "c = Conv(x, w); a = Add(c, z); y = Relu(a); output y";
  CHECK(operations(lowered(graph)) == "Conv+Add+Relu");
  const Tensors inputs{parse_tensor("float32[1,2,1,3] random"), parse_tensor("float32[1,2,4,1] random")};
  CHECK(difference(run(load(graph), inputs)[0], run(load(graph, reference_options()), inputs)[0]) == "");
}

TEST_CASE("a step can be skipped by name") {
  const std::string graph = ir::text(kValues, kConv, "y = Relu(c); output y");
  CHECK(operations(lowered(graph, {.skipped_steps = {"fuse_activation"}})) == "Conv Relu");
}

}  // namespace
}  // namespace minirt::test
