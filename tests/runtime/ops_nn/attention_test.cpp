// Attention, RotaryEmbedding and the losses. Long lists of results come from ONNX's reference implementation.
#include <doctest/doctest.h>

#include "ir/failure.h"
#include "support/node.h"
#include "support/run.h"

namespace minirt::test {
namespace {

TEST_CASE("Attention with packed, shared heads and a past") {
  check_outputs(R"(opset 23
      input q: float32[1,2,4]; input k: float32[1,2,2]; input v: float32[1,2,1]
      const past_k: float32[1,1,1,2] = {0,0.8}; const past_v: float32[1,1,1,1] = {-0.4}
      y, all_k, all_v, weights = Attention(q, k, v, _, past_k, past_v, q_num_heads=2, kv_num_heads=1, is_causal=1, qk_matmul_output_mode=3)
      output y, all_k, all_v, weights)",
                {"float32[1,2,4]{-0.8,-0.3,-0.3,-0.1,-0.8,0.1,0.6,-0.8}", "float32[1,2,2]{0.6,-0.9,0.9,0.1}",
                 "float32[1,2,1]{-0.5,-0.8}"},
                {"float32[1,2,2]{-0.45053, -0.449823, -0.532494, -0.584415}",
                 "float32[1,1,3,2]{0, 0.8, 0.6, -0.9, 0.9, 0.1}", "float32[1,1,3,1]{-0.4, -0.5, -0.8}",
                 "float32[1,2,2,3]{0.494697, 0.505303, 0, 0.453818, 0.286597, 0.259585, 0.501768, 0.498232, 0, "
                 "0.152645, 0.515089, 0.332265}"});
}

TEST_CASE("Attention caps its scores before it masks them") {
  check_outputs(R"(opset 24
      input q: float32[2,1,1,2]; input k: float32[2,1,3,2]; input v: float32[2,1,3,1]; input counts: int64[2]
      y, _, _, scores = Attention(q, k, v, float32[2,1,1,2]{0.5,-1,1,2}, _, _, counts, scale=3.0, softcap=0.5, qk_matmul_output_mode=2)
      z = Attention(q, k, v, bool[1,3]{1,0,1})
      output y, scores, z)",
                {"float32[2,1,1,2]{-0.6,0.6,-0.4,-0.9}",
                 "float32[2,1,3,2]{0.7,0.1,-0.1,-0.6,0.6,-0.7,0.6,0.9,-0.9,-0.9,-0.3,0.9}",
                 "float32[2,1,3,1]{0.8,0.2,-0.6,0.3,0.8,-0.9}", "int64[2]{1,2}"},
                {"float32[2,1,1,1]{0.8, 0.740398}", "float32[2,1,1,3]{0.0131253, -inf, -inf, 0.500003, 2.5, -inf}",
                 "float32[2,1,1,1]{0.203187, -0.375958}"});
}

// Below, all keys are equal, so a query gives the mean of the values that it sees.

TEST_CASE("a query that sees no key gives zeros, on every path") {
  for (const char* type : {"float32", "float64"}) {
    const auto tensor = [&](const char* rest) { return ir::text(type, rest); };
    const std::string q = tensor("[1,1,3,1]{nan,1,1}");
    const std::string k = tensor("[1,1,2,1]{1}");
    const std::string v = tensor("[1,1,2,1]{2,4}");
    const std::string y = tensor("[1,1,3,1]{0,0,4}");
    check_node("Attention(a, b, c, d)", {q, k, v, "bool[3,2]{0,0,0,0,0,1}"}, {y}, kTolerance);
    const std::string bias = tensor("[3,2]{-inf,-inf,-inf,-inf,-inf,7}");
    check_node("Attention(a, b, c, d, softcap=2.0)", {q, k, v, bias}, {y}, kTolerance);
    check_node("Attention(a, b, c, d, qk_matmul_output_mode=3)", {q, k, v, bias},
               {y, k, v, tensor("[1,1,3,2]{0,0,0,0,0,1}")}, kTolerance);
    // A query that does see a key keeps its NaN.
    check_node("Attention(a, b, c, d)", {q, k, v, "bool[3,2]{0,1,0,0,0,1}"}, {tensor("[1,1,3,1]{nan,0,4}")},
               kTolerance);
  }
  check_node("opset 23; Attention(a, b, b, c)", {"float32[1,1,2,1]{1}", "float32[1,1,2,1]{2}", "bool[2,1]{0,1}"},
             {"float32[1,1,2,1]{0,2}"}, kTolerance);
  check_against_reference(R"(input q: float32[2,4,100,8]; input k: float32[2,2,70,8]; input mask: bool[2,1,100,70]
      y = Attention(q, k, k, mask, is_causal=1, left_window_size=1); output y)");
}

TEST_CASE("a Softmax that a model spells out stays NaN where everything is masked") {
  check_node("s = MatMul(a, b); m = Add(s, d); p = Softmax(m); MatMul(p, c)",
             {"float32[1,2,1]{1}", "float32[1,1,2]{1}", "float32[1,2,1]{2,4}", "float32[2,2]{-inf,-inf,0,0}"},
             {"float32[1,2,1]{nan,3}"}, kTolerance);
}

TEST_CASE("with nonpad_kv_seqlen, the queries are the last keys that count") {
  const Literals inputs{"float32[3,1,2,1]{1}", "float32[3,1,4,1]{1}", "float32[3,1,4,1]{2,4,6,8,2,4,6,8,2,4,6,8}",
                        "int64[3]{4,3,1}"};
  check_node("Attention(a, b, c, _, _, _, d, is_causal=1)", inputs, {"float32[3,1,2,1]{4,5,3,4,0,2}"}, kTolerance);
  check_node("Attention(a, b, c, _, _, _, d, left_window_size=0)", inputs, {"float32[3,1,2,1]{7,8,5,6,2,2}"},
             kTolerance);
}

TEST_CASE("windows limit each side of a query") {
  const auto check = [](const char* attributes, const char* expected) {
    check_node(ir::text("Attention(a, a, b, ", attributes, ")"), {"float32[1,1,4,1]{1}", "float32[1,1,4,1]{2,4,6,8}"},
               {ir::text("float32[1,1,4,1]", expected)}, kTolerance);
  };
  check("left_window_size=1, right_window_size=1", "{3,4,6,7}");
  check("left_window_size=0", "{5,6,7,8}");
  check("left_window_size=1, right_window_size=2, is_causal=1", "{2,3,5,7}");
  check("left_window_size=9223372036854775807, right_window_size=9223372036854775807", "{5}");
  check_node("Attention(a, a, b, _, c, d, left_window_size=1)",
             {"float32[1,1,1,1]{1}", "float32[1,1,1,1]{6}", "float32[1,1,2,1]{1}", "float32[1,1,2,1]{2,4}"},
             {"float32[1,1,1,1]{5}"}, kTolerance);
}

TEST_CASE("a cross-entropy near 0 keeps its digits") {
  check_node("SoftmaxCrossEntropyLoss(a, b)", {"float32[1,3]{0,17,1}", "int64[1]{1}"}, {"float32[]{1.53934540e-7}"},
             kTolerance);
}

TEST_CASE("heads that do not fit are refused") {
  const auto refused = [](const char* node, const char* words) {
    check_refused(ir::text("input x: float32[1,2,6]; input h: float32[1,3,2,2]; y = ", node, "; output y"), words);
  };
  refused("Attention(x, x, x)", "q_num_heads is needed");
  refused("Attention(x, x, x, q_num_heads=4, kv_num_heads=4)", "does not divide into 4 heads");
  refused("Attention(x, x, x, q_num_heads=3, kv_num_heads=2)", "cannot share");
  refused("Attention(x, x, x, q_num_heads=2, kv_num_heads=1)", "do not match");
  refused("Attention(h, h, h, float32[2,1,2,2]{0})", "does not broadcast to the scores");
  refused("Attention(h, h, h, _, h)", "given together");
  refused("Attention(h, h, h, q_num_heads=2)", "q_num_heads is 2, but");
  refused("Attention(h, h, h, softcap=-1.0)", "softcap must not be negative");
  refused("Attention(h, h, h, left_window_size=-2)", "left_window_size must be -1 or more");
  refused("RotaryEmbedding(x, x, x, num_heads=2)", "cannot rotate 3 values");
}

TEST_CASE("RotaryEmbedding turns halves or neighbours") {
  check_outputs(R"(input x: float32[1,2,5]; input positions: int64[1,2]
      const cos: float32[2,2] = {1,1,0,-1}; const sin: float32[2,2] = {0,0,1,0}
      halves = RotaryEmbedding(x, cos, sin, positions, num_heads=1, rotary_embedding_dim=4)
      neighbours = RotaryEmbedding(x, cos, sin, positions, num_heads=1, rotary_embedding_dim=4, interleaved=1)
      output halves, neighbours)",
                {"float32[1,2,5]{1,2,3,4,5,6,7,8,9,10}", "int64[1,2]{1,0}"},
                {"float32[1,2,5]{-3,-2,1,-4,5,6,7,8,9,10}", "float32[1,2,5]{-2,1,-3,-4,5,6,7,8,9,10}"});
}

TEST_CASE("the losses weigh classes, and skip an ignored label even where its score is infinite") {
  check_outputs(R"(input x: float32[3,2]; input labels: int32[3]; const w: float32[2] = {1,3}
      each = NegativeLogLikelihoodLoss(x, labels, w, reduction="none", ignore_index=-100)
      mean = NegativeLogLikelihoodLoss(x, labels, w, ignore_index=-100)
      sum = NegativeLogLikelihoodLoss(x, labels, reduction="sum", ignore_index=-100)
      output each, mean, sum)",
                {"float32[3,2]{-1,-2,-inf,-4,-5,-6}", "int32[3]{1,-100,0}"},
                {"float32[3]{6,0,5}", "float32[]{2.75}", "float32[]{7}"});
  check_outputs(R"(input x: float32[1,2,2]; loss, log = SoftmaxCrossEntropyLoss(x, int64[1,2]{0,1}); output loss, log)",
                {"float32[1,2,2]{0.6,0.2,-0.4,0}"},
                {"float32[]{0.5557}", "float32[1,2,2]{-0.313262, -0.598139, -1.31326, -0.798139}"});
  check_refused("input x: float32[1,2]; y = NegativeLogLikelihoodLoss(x, int64[1]{2}); output y", "index 2");
}

}  // namespace
}  // namespace minirt::test
