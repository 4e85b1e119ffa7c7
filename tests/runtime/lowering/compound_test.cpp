// Attention, chains of convolutions and formulas: when they are formed, and that their tiled kernels are right.

#include <doctest/doctest.h>

#include "lowered.h"

namespace minirt::test {
namespace {

void check_compound(const std::string& graph, std::string_view expected) {
  INFO(graph);
  CHECK(operations(lowered(graph, {.for_cpu = true})) == expected);
  check_against_reference(graph, 1e-4);
}

bool runs_kernel(const std::string& graph, std::string_view stem) {
  return planned_kernels(graph).find(stem) != std::string::npos;
}

std::string attention(std::string_view query, std::string_view key, std::string_view value, std::string_view body) {
  return ir::text("input q: float32", query, "; input k: float32", key, "; input v: float32", value, "\n", body,
                  "; output y");
}

constexpr std::string_view kPlainAttention = "s = MatMul(q, k); p = Softmax(s); y = MatMul(p, v)";

TEST_CASE("attention is fused, for any number of queries and keys") {
  for (const int queries : {1, 3, 23, 71, 72, 131}) {
    for (const int keys : {1, 19, 50}) {
      const std::string graph = attention(ir::text("[2,3,", queries, ",9]"), ir::text("[2,3,9,", keys, "]"),
                                          ir::text("[2,3,", keys, ",17]"), kPlainAttention);
      check_compound(graph, "Attention");
      CHECK(runs_kernel(graph, "attention_"));
    }
  }
}

TEST_CASE("attention takes in scales, masks, shared heads and constants") {
  const auto check = [](std::string_view body, std::string_view expected = "Attention") {
    check_compound(attention("[2,3,80,8]", "[2,1,8,21]", "[21,5]", body), expected);
  };
  check(kPlainAttention);
  check("a = Mul(q, float32[]{0.5}); b = Mul(k, float32[]{-3}); s = MatMul(a, b); p = Softmax(s); y = MatMul(p, v)");
  for (const char* mask : {"[21]", "[2,1,1,21]", "[80,21]", "[80,1]", "[2,3,80,21]"}) {
    check(ir::text("input m: float32", mask, "; s = MatMul(q, k); d = Div(s, float32[]{8}); a = Add(d, m)\n",
                   "p = Softmax(a, axis=-1); y = MatMul(p, v)"));
  }
  check("const c: float32[3,8,21] = random; s = MatMul(q, c); p = Softmax(s, axis=3); y = MatMul(p, v)");
  check("t = Transpose(v); r = Transpose(t); s = MatMul(q, k); p = Softmax(s); y = MatMul(p, r)",
        "Transpose Transpose Attention");
  check_compound(attention("[8]", "[8,21]", "[21,5]", kPlainAttention), "Attention");
  check_compound(attention("[2,0,8]", "[2,8,21]", "[21,5]", kPlainAttention), "Attention");
}

/// Three heads for each of two, as PyTorch exports it. `wide` and `merged` are the targets of Expand and Reshape.
std::string grouped_attention(std::string_view query, std::string_view wide, std::string_view merged) {
  std::string body = "input m: float32[1,1,1,?]\n";
  for (const char* name : {"k", "v"}) {
    std::string steps = ir::text(R"(
      #s = Shape(#); #b = Gather(#s, int64[1]{0}); #n = Gather(#s, int64[1]{2}); #u = Unsqueeze(#, int64[1]{2})
      #l = Concat()",
                                 wide, R"(, axis=0); #q = Equal(#l, int64[5]{-1}); #w = Where(#q, int64[5]{1}, #l)
      #e = Expand(#u, #w); #t = Concat()",
                                 merged, ", axis=0); #r = Reshape(#e, #t)\n");
    for (std::size_t at = 0; (at = steps.find('#')) != std::string::npos;) steps.replace(at, 1, name);
    body += steps;
  }
  return attention(query, "[?,2,?,4]", "[?,2,?,4]",
                   body + "t = Transpose(kr, perm=[0,1,3,2]); s = MatMul(q, t); a = Add(s, m); p = Softmax(a)\n" +
                       "y = MatMul(p, vr)");
}

TEST_CASE("attention shares repeated keys and values among its heads, without a copy") {
  for (const char* query : {"[?,6,1,4]", "[?,6,5,4]", "[1,1,2,4]", "[2,?,6,2,4]"}) {
    check_compound(grouped_attention(query, "#b, int64[2]{-1,3}, #n, int64[1]{4}", "#b, int64[1]{6}, #n, int64[1]{4}"),
                   "Transpose Attention");
  }
  check_compound(grouped_attention("[?,6,5,4]", "int64[5]{1,1,3,1,1}", "int64[4]{0,6,-1,4}") + ", kb, kn, vb, vn",
                 "Shape Gather Gather Shape Gather Gather Transpose Attention");
}

TEST_CASE("heads that are not merely repeated are copied") {
  // The batch and the length change places.
  const std::string graph = grouped_attention("[?,6,5,4]", "int64[5]{1,1,3,1,1}", "#n, int64[1]{6}, #b, int64[1]{4}");
  CHECK(operations(lowered(graph, {.for_cpu = true})).find("Reshape") != std::string::npos);
  check_against_reference(graph, 1e-4);
}

TEST_CASE("attention keeps the zeros of a row that is wholly masked") {
  const std::string graph = attention("[2,1]", "[1,2]", "[2,1]", R"(
    s = MatMul(q, k); a = Add(s, float32[2,2]{0, 0, -inf, -inf}); p = Softmax(a)
    n = IsNaN(p); z = Where(n, float32[]{0}, p); y = MatMul(z, v))");
  CHECK(operations(lowered(graph)) == "Attention");
  check_outputs(graph, {"float32[2,1]{1, 1}", "float32[1,2]{3, 3}", "float32[2,1]{2, 4}"}, {"float32[2,1]{3, 0}"});
}

TEST_CASE("look-alikes of attention are left alone") {
  const auto check = [](std::string_view body, std::string_view expected) {
    check_compound(attention("[2,5,5]", "[2,5,5]", "[2,5,5]", body), expected);
  };
  check("s = MatMul(q, k); p = Softmax(s, axis=1); y = MatMul(p, v)", "MatMul Softmax MatMul");
  check("s = MatMul(q, k); p = Softmax(s); y = MatMul(v, p)", "MatMul Softmax MatMul");
  check("s = MatMul(q, k); r = Relu(s); p = Softmax(r); y = MatMul(p, v)", "MatMul+Relu Softmax MatMul");
  check("s = MatMul(q, k); p = Softmax(s); m = MatMul(p, v); y = Sub(m, p)", "MatMul Softmax MatMul Sub");
  check("s = MatMul(q, k); p = Softmax(s); n = IsNaN(p); z = Where(n, float32[]{1}, p); y = MatMul(z, v)",
        "MatMul Softmax IsNaN Where MatMul");
}

/// With 43 wide channels, 301 lines of 61 pixels are more than any second-level cache holds.
std::string mobile_block(std::string_view image, std::string_view body) {
  return ir::text("input x: float32", image, R"(
    const expand: float32[43,3,1,1] = random; const stem: float32[43,3,3,3] = random; const bias: float32[43] = random
    const narrow: float32[43,1,3,3] = random; const broad: float32[43,1,5,5] = random
    const project: float32[3,43,1,1] = random; const dense: float32[3,43,3,3] = random
  )",
                  body, "; output y");
}

TEST_CASE("a depthwise convolution runs in bands with its neighbours") {
  const auto check = [](std::string_view image, std::string_view body, std::string_view expected) {
    const std::string graph = mobile_block(image, body);
    check_compound(graph, expected);
    CHECK(runs_kernel(graph, "conv_chain_"));
  };
  check("[1,3,301,61]", R"(e = Conv(x, expand, bias); r = Relu(e); d = Conv(r, narrow, bias, group=43, pads=[1,1,1,1])
                          p = Conv(d, project); y = Add(p, x))",
        "Conv+Relu+Conv+Conv+Add");
  check("[3,3,101,61]", "e = Conv(x, expand); d = Conv(e, broad, group=43, strides=[2,2], pads=[7,2,9,1]); y = Tanh(d)",
        "Conv+Conv+Tanh");
  check("[2,3,301,61]", R"(e = Conv(x, stem, strides=[2,1], pads=[1,1,1,1])
                          d = Conv(e, narrow, group=43, strides=[7,1], dilations=[2,3]); y = Conv(d, project))",
        "Conv+Conv+Conv");
}

TEST_CASE("a chain runs whole where its images are small, and falls apart where it does not fit") {
  const std::string body = "e = Conv(x, expand); d = Conv(e, narrow, group=43); p = Conv(d, project); ";
  const std::string small = mobile_block("[1,3,9,7]", body + "y = Relu(p)");
  check_compound(small, "Conv+Conv+Conv+Relu");
  CHECK(!runs_kernel(small, "conv_chain_"));
  check_compound(mobile_block("[0,3,9,7]", body + "y = Relu(p)"), "Conv+Conv+Conv+Relu");
  check_compound(mobile_block("[1,3,?,?]; input z: float32[1,3,?,?]", body + "y = Add(p, z)"), "Conv+Conv+Conv+Add");
}

TEST_CASE("a chain stops at shared images and at dense convolutions") {
  const auto check = [](std::string_view body, std::string_view expected) {
    check_compound(mobile_block("[1,3,9,7]", ir::text("e = Conv(x, expand); ", body)), expected);
  };
  check("d = Conv(e, narrow, group=43, pads=[1,1,1,1]); y = Sub(d, e)", "Conv Conv Sub");
  check("d = Conv(e, narrow, group=43); y = Conv(d, dense)", "Conv+Conv Conv");
  check("y = Conv(e, project)", "Conv Conv");
}

TEST_CASE("a channel gate goes into small weights") {
  const auto check = [](std::string_view image, std::string_view gate, std::string_view scaled) {
    const std::string graph = ir::text("input x: float32", image, "; input g: float32", gate, R"(
      const w: float32[5,6,1,1] = random; m = Mul(g, x); c = Conv(m, w); y = Relu(c); output y)");
    check_compound(graph, "Mul Conv+Relu");
    const ir::Model model = lowered(graph, {.for_cpu = true});
    CHECK(ir::text(*model.graph->nodes().front().output()->type.shape) == scaled);
  };
  check("[1,6,7,7]", "[1,6,1,1]", "[5,6,1,1]");
  check("[3,6,7,7]", "[1,6,1,1]", "[5,6,1,1]");
  check("[1,6,3,3]", "[1,6,1,1]", "[1,6,3,3]");
  check("[2,6,7,7]", "[2,6,1,1]", "[2,6,7,7]");
  check("[1,6,7,7]", "[1,1,7,7]", "[1,6,7,7]");
}

std::string shuffle_unit(int first, int second, int groups, std::string_view perm, std::string_view more = "") {
  const int channels = first + second;
  return ir::text("input x: float32[?,", channels, ",3,5]; a, u = Split(x, int64[2]{", first, ",", second, R"(}, axis=1)
    b = Neg(u); c = Concat(a, b, axis=1); r = Reshape(c, int64[5]{-1,)",
                  groups, ",", channels / groups, ",3,5}); t = Transpose(r, perm=", perm,
                  "); y = Reshape(t, int64[4]{-1,", channels, ",3,5}); output y", more);
}

TEST_CASE("a channel shuffle joins the Concat of its two halves") {
  for (const int half : {1, 3, 16, 29}) {
    const std::string graph = shuffle_unit(half, half, 2, "[0,2,1,3,4]");
    check_compound(graph, "Split Neg Concat+Shuffle");
    CHECK((half == 1 || runs_kernel(graph, "interleave_")));
  }
}

TEST_CASE("other shuffles stay apart from their Concat") {
  constexpr std::string_view kApart = "Split Neg Concat Reshape Transpose Reshape";
  check_compound(shuffle_unit(4, 8, 2, "[0,2,1,3,4]"), kApart);
  check_compound(shuffle_unit(6, 6, 3, "[0,2,1,3,4]"), kApart);
  check_compound(shuffle_unit(6, 6, 2, "[0,2,1,4,3]"), kApart);
  check_compound(shuffle_unit(6, 6, 2, "[0,2,1,3,4]", "; output c"), kApart);
}

TEST_CASE("elementwise nodes run in one pass") {
  constexpr std::string_view kTree = R"(
    s = Sub(x, z); e = Erf(s); n = Neg(x); m = Max(n, float32[]{-0.5}); d = Mul(e, m); y = Min(z, d); output y)";
  for (const char* shapes :
       {"[3,37,41]; input z: float32[3,37,41]", "[3,37,41]; input z: float32[41]",
        "[3,37,41]; input z: float32[3,37,1]", "[2,1500]; input z: float32[1500]", "[1]; input z: float32[]"}) {
    const std::string graph = ir::text("input x: float32", shapes, kTree);
    check_compound(graph, "Sub+Erf+Neg+Max+Mul+Min");
    CHECK(runs_kernel(graph, "formula_"));
  }
  check_compound(ir::text("input x: float32[3,7,5]; input z: float32[3,1,5]", kTree), "Sub+Erf+Neg+Max+Mul+Min");
  check_compound(ir::text("input x: float32[?,1]; input z: float32[?,?]", kTree), "Sub+Erf+Neg+Max+Mul+Min");
}

TEST_CASE("a batch normalization with constant statistics joins a formula") {
  const auto check = [](std::string_view mean, std::string_view expected) {
    check_compound(ir::text(mean, R"(; input x: float32[2,5,3,7]; const p: float32[5] = random
      const v: float32[5] = random(0.5, 2); n = BatchNormalization(x, p, v, m, v); y = Relu(n); output y)"),
                   expected);
  };
  check("const m: float32[5] = random", "BatchNormalization+Relu");
  check("input m: float32[5]", "BatchNormalization Relu");
}

TEST_CASE("a formula leaves out shared, smaller and integer steps") {
  check_compound("input x: float32[4,5]; e = Exp(x); n = Neg(e); y = Sub(e, n); output y", "Exp Neg+Sub");
  check_compound("input x: float32[4,5]; input r: float32[5]; e = Exp(r); y = Sub(x, e); output y", "Exp Sub");
  check_compound("input x: int32[4,5]; n = Neg(x); y = Sub(x, n); output y", "Neg Sub");
}

}  // namespace
}  // namespace minirt::test
