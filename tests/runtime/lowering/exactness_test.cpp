// Rewrites that round otherwise hold back where a result depends on the last bits, and nowhere else.
#include <doctest/doctest.h>

#include "lowered.h"

namespace minirt::test {
namespace {

constexpr std::string_view kFilters = R"(
  input x: float32[1,2,6,6]; input z: float32[1,2,6,6]
  const trained: float32[2,2,3,3] = random; const bias: float32[2] = {0.3,-0.7}
  const ones: float32[2,2,3,3] = {1}; const blur: float32[2,2,3,3] = random(0, 1)
  const edges: float32[2,1,1,3] = {1,-2,1,-1,0,1}
  const zero: float32[] = {0}; const half: float32[] = {0.5}
)";

/// Whether `c`, the first node, may use Winograd's algorithm.
bool allows_winograd(std::string_view conv, std::string_view rest, const runtime::LoweringOptions& options = {}) {
  const ir::Model model =
      lowered(ir::text(kFilters, "c = Conv(x, ", conv, ", pads=[1,1,1,1]); ", rest, "; output y"), options);
  return model.graph->nodes().front().attributes.has("allow_winograd");
}

TEST_CASE("Winograd is not used ahead of rounding") {
  CHECK(allows_winograd("trained, bias", "y = Neg(c)"));
  CHECK(allows_winograd("trained, bias", "s = Shape(c); f = Cast(s, to=1); y = Floor(f)"));
  CHECK_FALSE(allows_winograd("trained, bias", "y = Neg(c)", {.allow_winograd = false}));
  for (const std::string_view rest : {
           "n = Sigmoid(c); d = Conv(n, trained, bias); y = Requant(d, scale=23.0, shift=8)",
           "y = Cast(c, to=6)",
           "y = If(bool[]{1}, then_branch={ r = Round(c); output r }, else_branch={ output z })",
       }) {
    CAPTURE(rest);
    CHECK_FALSE(allows_winograd("trained, bias", rest));
  }
}

TEST_CASE("Winograd is not used where a zero or a sign is relied on") {
  for (const std::string_view rest : {
           "y = Greater(c, zero)",
           "y = Equal(zero, c)",
           "y = Less(c, z)",
           "y = Cast(c, to=9)",
           "y = NonZero(c)",
           "y = Sqrt(c)",
           "y = Pow(c, half)",
           "r = Relu(c); e = Add(r, float32[]{1e-8}); y = Log(e)",
           "e = Add(c, float32[]{1e-6}); y = Div(z, e)",
           "n = ReduceL2(c, int64[1]{1}); m = Max(n, float32[]{1e-12}); y = Div(c, m)",
           "r = Relu(c); d = Conv(r, trained); y = Greater(d, zero)",
           "b = If(bool[]{1}, then_branch={ r = Neg(c); output r }, else_branch={ output z }); y = Sqrt(b)",
           ("y = Loop(int64[]{2}, _, c, body={ input i: int64[]; input go: bool[]; input s: float32; t = Sqrt(s); "
            "output go, t })"),
           ("y = Loop(int64[]{2}, _, z, body={ input i: int64[]; input go: bool[]; input s: float32; t = Sqrt(s); "
            "u = Mul(t, c); output go, u })"),
       }) {
    CAPTURE(rest);
    for (const std::string_view conv : {"ones", "blur", "trained", "blur, bias"}) {
      CAPTURE(conv);
      // A bias with trained numbers leaves no zero.
      CHECK(allows_winograd(conv, rest) == (conv == "blur, bias"));
    }
  }
}

TEST_CASE("Winograd is not used where a count is compared") {
  for (const std::string_view rest : {"y = Equal(c, float32[]{18})", "y = ArgMax(c, axis=3)",
                                      "y = Mod(c, half, fmod=1)", "d = Sub(float32[]{18}, c); y = Sqrt(d)"}) {
    CAPTURE(rest);
    CHECK_FALSE(allows_winograd("ones, float32[2]{1,2}", rest));
    CHECK_FALSE(allows_winograd("edges, group=2", rest));
    CHECK(allows_winograd("trained", rest));
  }
}

TEST_CASE("ordinary networks keep Winograd") {
  for (const std::string_view rest : {
           "y = Greater(c, half)",
           "s = Sigmoid(c); y = Greater(s, half)",
           "r = Relu(c); d = Conv(r, trained, bias); y = Greater(d, zero)",
           "y, i = TopK(c, int64[1]{2})",
           "v, i = TopK(c, int64[1]{2}); f = Cast(i, to=1); q = Mul(f, half); y = Floor(q)",
           ("b = Reshape(c, int64[3]{1,18,4}); s = ReduceMax(b, int64[1]{2}); t = Transpose(s, perm=[0,2,1]); "
            "y = NonMaxSuppression(b, t, int64[]{3}, half, half)"),
           "s = Softmax(c); y = Log(s)",
           "g = GlobalAveragePool(c); y = LpNormalization(g, axis=1)",
           "q = Mul(c, c); m = ReduceMean(q, int64[1]{1}); e = Add(m, float32[]{1e-5}); s = Sqrt(e); y = Div(c, s)",
       }) {
    CAPTURE(rest);
    CHECK(allows_winograd("trained", rest));
  }
}

TEST_CASE("a convolved mask is zero in its holes") {
  check_against_reference(R"(input x: float32[1,1,40,40]; g = Greater(x, float32[]{0.8}); m = Cast(g, to=1)
      wide = Expand(m, int64[4]{1,32,1,1}); c = Conv(wide, float32[32,32,3,3] random(0, 1), pads=[1,1,1,1])
      y = Greater(c, float32[]{0}); root = Sqrt(c); output y, root)");
}

TEST_CASE("a denormal epsilon survives a product") {
  for (const char* product : {"MatMul(x, float32[1,1]{0.3})", "Conv(x, float32[1,1,1]{0.3})"}) {
    for (const char* guard : {"Add", "Clip"}) {
      check_outputs(ir::text("input x: float32[1,1,1]; p = ", product, "; g = ", guard,
                             "(p, float32[]{1e-40}); y = Log(g); output y"),
                    {"float32[1,1,1]{0}"}, {"float32[1,1,1]{-92.1034}"});
    }
  }
}

TEST_CASE("whole numbers are summed and divided exactly") {
  const auto check = [](std::string_view body, std::string_view input) {
    check_outputs(
        ir::text("input x: float32; ", body, "; e = Equal(q, float32[]{1}); y = Reshape(e, int64[1]{1}); output y"),
        {input}, {"bool[1]{1}"});
  };
  check("c = Conv(x, float32[1,1,7,7]{1}); q = Div(c, float32[]{49})", "float32[1,1,7,7]{1}");
  check("c = Conv(x, float32[1,1,2,5]{1}); q = Mul(c, float32[]{0.1})", "float32[1,1,2,5]{1}");
  check("p = MatMul(x, float32[41,1]{1}); d = Div(p, float32[]{41}); q = Floor(d)", "float32[1,41]{1}");
  check("r = Clip(x, float32[]{0}, float32[]{41}); q = Div(r, float32[]{41})", "float32[1]{41}");
}

TEST_CASE("factors, biases and activations stay apart only ahead of what needs them exact") {
  const auto left = [](std::string_view weights, std::string_view body) {
    return operations(lowered(
        ir::text("input x: float32[3,5]; const w: float32[5,5] = ", weights, "; ", body, "; y = Floor(q); output y")));
  };
  const std::string_view divided = "p = MatMul(x, w); q = Div(p, float32[]{5})";
  CHECK(left("{1}", divided) == "MatMul Div Floor");
  CHECK(left("random", divided) == "MatMul+Div Floor");
  CHECK(left("{1}", "p = MatMul(x, w); q = Div(p, float32[]{8})") == "MatMul+Div Floor");

  const std::string_view scaled = "q = Gemm(x, w, x, alpha=0.1, beta=3.0)";
  CHECK(left("{1}", scaled) == "Gemm Mul Mul Add Floor");
  CHECK(left("random", scaled) == "Gemm Floor");
  check_against_reference(
      ir::text("input x: float32[3,5]; const w: float32[5,5] = {1}; ", scaled, "; y = Floor(q); output y, q"));

  const std::string_view gated = "p = MatMul(x, w); s = Sigmoid(p); q = Mul(p, s)";
  CHECK(left("{1}", gated) == "MatMul Sigmoid Mul Floor");
  CHECK(left("random", gated) == "MatMul+Swish Floor");
}

}  // namespace
}  // namespace minirt::test
