// Each com.microsoft operator beside the standard operators that it stands for.
#include <doctest/doctest.h>

#include "support/alike.h"
#include "support/run.h"

namespace minirt::test {
namespace {

TEST_CASE("FusedConv adds its residual before the activation") {
  check_alike(R"(opset 1 com.microsoft
      input x: float32[1,3,5,5]; input z: float32[1,4,3,3]; const w: float32[4,3,3,3] = random; const b: float32[4] = random
      c = Conv(x, w, b); sum = Add(c, z)
      y1 = com.microsoft.FusedConv(x, w, b, z, activation="Relu"); z1 = Relu(sum)
      y2 = com.microsoft.FusedConv(x, w, b, activation="HardSigmoid", activation_params=[0.3,0.4])
      z2 = HardSigmoid(c, alpha=0.3, beta=0.4)
      y3 = com.microsoft.FusedConv(x, w, b, activation="Clip", activation_params=[-0.5,1.0])
      z3 = Clip(c, float32[]{-0.5}, float32[]{1})
      output y1, z1, y2, z2, y3, z3)");
}

TEST_CASE("FusedGemm") {
  check_alike(R"(opset 1 com.microsoft
      input a: float32[3,4]; const b: float32[5,4] = random; const c: float32[5] = random
      g = Gemm(a, b, c, transB=1, alpha=2.0)
      y1 = com.microsoft.FusedGemm(a, b, c, transB=1, alpha=2.0, activation="LeakyRelu", activation_alpha=0.2)
      z1 = LeakyRelu(g, alpha=0.2)
      y2 = com.microsoft.FusedGemm(a, b, c, transB=1, alpha=2.0, activation="ScaledTanh", activation_alpha=-1.0, activation_beta=1.0)
      t = Tanh(g); z2 = Neg(t)
      output y1, z1, y2, z2)");
  check_refused(
      R"(opset 1 com.microsoft; input a: float32[2,2]; y = com.microsoft.FusedGemm(a, a, activation="Swirl"); output y)",
      "no activation 'Swirl'");
}

TEST_CASE("FusedMatMul transposes matrices and batches") {
  check_alike(R"(opset 1 com.microsoft
      input a: float32[3,2,4]; input b: float32[2,5,4]; input c: float32[4,2,5]
      y1 = com.microsoft.FusedMatMul(a, b, transBatchA=1, transB=1, alpha=-1.0)
      e = Einsum(a, b, equation="mbk,bnk->bmn"); z1 = Neg(e)
      y2 = com.microsoft.FusedMatMul(c, c, transBatchA=1, transA=1, transBatchB=1)
      z2 = Einsum(c, c, equation="kbm,kbn->bmn")
      output y1, z1, y2, z2)");
}

TEST_CASE("the forms of Gelu") {
  check_alike(R"(opset 1 com.microsoft
      input x: float32[3,9]; const b: float32[9] = random; sum = Add(x, b)
      y1 = com.microsoft.Gelu(x); z1 = Gelu(x)
      y2 = com.microsoft.BiasGelu(x, b); z2 = Gelu(sum)
      y3 = com.microsoft.FastGelu(x); z3 = Gelu(x, approximate="tanh")
      y4 = com.microsoft.FastGelu(x, b); z4 = Gelu(sum, approximate="tanh")
      y5 = com.microsoft.QuickGelu(x); z5 = Swish(x, alpha=1.702)
      output y1, z1, y2, z2, y3, z3, y4, z4, y5, z5)");
}

TEST_CASE("SkipLayerNormalization") {
  check_alike(R"(opset 1 com.microsoft
      input x: float32[2,3,9]; input skip: float32[3,9]
      const gamma: float32[9] = random; const beta: float32[9] = random; const bias: float32[9] = random
      y, mean, inverse, sum = com.microsoft.SkipLayerNormalization(x, skip, gamma, beta, bias, epsilon=0.1)
      sum1 = Sum(x, skip, bias); y1, mean1, inverse1 = LayerNormalization(sum1, gamma, beta, epsilon=0.1)
      output y, y1, mean, mean1, inverse, inverse1, sum, sum1)");
}

TEST_CASE("SkipSimplifiedLayerNormalization keeps the type of its input beside a wider gain") {
  check_outputs(R"(opset 1 com.microsoft; input x: float16[1,2]
      y = com.microsoft.SkipSimplifiedLayerNormalization(x, x, float32[2]{3,5}); output y)",
                {"float16[1,2]{2,-2}"}, {"float16[1,2]{3,-5}"});
}

TEST_CASE("SkipSimplifiedLayerNormalization adds its fourth input first") {
  check_alike(R"(opset 1 com.microsoft
      input x: float32[2,3,9]; input skip: float32[3,9]; const gamma: float32[9] = random; const bias: float32[9] = random
      y, _, _, sum = com.microsoft.SkipSimplifiedLayerNormalization(x, skip, gamma, bias, epsilon=0.1)
      sum1 = Sum(x, skip, bias); y1 = RMSNormalization(sum1, gamma, epsilon=0.1)
      output y, y1, sum, sum1)");
  check_refused(R"(opset 1 com.microsoft; input x: float32[1,2]
      y, mean = com.microsoft.SkipSimplifiedLayerNormalization(x, x, float32[2]{1}); output y, mean)",
                "mean and inv_std_var");
}

TEST_CASE("SimplifiedLayerNormalization, which is in the standard domain") {
  check_alike(R"(input x: float32[2,3,9]; const gamma: float32[9] = random
      y = SimplifiedLayerNormalization(x, gamma, epsilon=0.1); z = RMSNormalization(x, gamma, epsilon=0.1)
      output y, z)");
}

}  // namespace
}  // namespace minirt::test
