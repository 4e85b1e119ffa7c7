// The passes that fold a node into a convolution, a pool or a product.
#include <doctest/doctest.h>

#include "checks.h"

namespace minirt::test {
namespace {

TEST_CASE("fuse_bn_into_conv") {
  const PassCheck pass("fuse_bn_into_conv",
                       "input x: float32[1,2,5,5]; const w: float32[4,2,3,3] = random; const b: float32[4] = random; "
                       "const s: float32[4] = random; const t: float32[4] = random; const m: float32[4] = random; "
                       "const v: float32[4] = random(0.5, 2); ");
  pass.fires("c = Conv(x, w, b); y = BatchNormalization(c, s, t, m, v, epsilon=0.1)", "Conv");
  pass.fires("opset 9; c = Conv(x, w); y = BatchNormalization(c, s, t, m, v)", "Conv");
  pass.fires(
      "const u: float32[2,2,3,2] = random; c = ConvTranspose(x, u, b, group=2); y = BatchNormalization(c, s, t, m, v)",
      "ConvTranspose");
  pass.fires("const u: float32[2,4,2,2] = random; c = ConvTranspose(x, u); y = BatchNormalization(c, s, t, m, v)",
             "ConvTranspose");
  pass.fires("c = Conv(x, w, b); d = Conv(x, w, b, pads=[1,1,1,1]); y = BatchNormalization(c, s, t, m, v); output y, d",
             "Conv Conv");
  pass.holds_back("c = Conv(x, w, b); y = BatchNormalization(c, s, t, m, v); output y, c");
  pass.holds_back("c = Conv(x, w, b); y, m2, v2 = BatchNormalization(c, s, t, m, v, training_mode=1)");
  pass.holds_back("input u: float32[4,2,1,1] = random; c = Conv(x, u); y = BatchNormalization(c, s, t, m, v)");
  pass.holds_back("input fed: float32[4] = random; c = Conv(x, w, fed); y = BatchNormalization(c, s, t, m, v)");
  pass.holds_back("c = Conv(x, w, b); y = BatchNormalization(c, s, t, m, float32[4]{0}, epsilon=0.0)");
}

TEST_CASE("fuse_add_bias_into_conv") {
  const PassCheck pass("fuse_add_bias_into_conv",
                       "input x: float32[1,2,5,5]; const w: float32[4,2,3,3] = random; const b: float32[4] = random; ");
  pass.fires("c = Conv(x, w); y = Add(c, float32[4,1,1]{1,2,3,4})", "Conv");
  pass.fires("c = Conv(x, w, b); a = Add(float32[]{2}, c); y = Sub(a, float32[1,4,1,1]{1,2,3,4})", "Conv");
  // Four numbers that run along the width.
  pass.holds_back("c = Conv(x, w, pads=[0,1,0,0]); y = Add(c, b)");
  pass.holds_back("c = Conv(x, w); y = Add(c, float32[1,1,4,1,1]{1})");
  pass.holds_back("c = Conv(x, w); y = Sub(float32[]{2}, c)");
  pass.holds_back("c = Conv(x, float32[1,2,1,1]{1,2}); y = Add(c, float32[4,1,1]{1,2,3,4})");
  pass.holds_back("c = Conv(x, w); a = Add(c, float32[]{2}); y = Mul(a, c)");
}

TEST_CASE("fuse_mul_into_conv") {
  const PassCheck pass("fuse_mul_into_conv",
                       "input x: float32[1,2,5,5]; const w: float32[4,2,3,3] = random; const b: float32[4] = random; ");
  pass.fires("c = Conv(x, w, b); a = Mul(float32[4,1,1]{1,-2,3,4}, c); y = Div(a, float32[]{3})", "Conv");
  pass.fires("input d: float64[1,1,4]; c = Conv(d, float64[2,1,2]{1,2,3,4}); y = Mul(c, float64[2,1]{0.1,-7})", "Conv");
  pass.holds_back("c = Conv(x, w, b); y = Div(float32[]{3}, c)");
  pass.holds_back("c = Conv(x, w); y = Div(c, float32[]{0})");
  // The weights would underflow or overflow, though the result does not.
  pass.holds_back("input h: float16[1,1,4]; c = Conv(h, float16[1,1,1]{0.001}); y = Mul(c, float16[]{0.001})");
  pass.holds_back(
      "input h: float16[1,1,4]; z = Mul(h, float16[]{0.001}); c = Conv(z, float16[1,1,1]{1000}); y = Mul(c, "
      "float16[]{1000})");
}

TEST_CASE("nothing is folded into a product in a way that rounds a count which must be exact") {
  const std::string start =
      "input x: float32[1,2,5,5]; const ones: float32[4,2,3,3] = {1}; const w: float32[4,2,3,3] = random; ";
  const PassCheck scale("fuse_mul_into_conv", start);
  scale.holds_back("c = Conv(x, ones); d = Div(c, float32[]{18}); y = Equal(d, float32[]{1})");
  scale.holds_back(
      "c = Conv(x, ones); d = Div(c, float32[]{18}); y = If(bool[]{1}, "
      "then_branch={ f = Floor(d); output f }, else_branch={ n = Neg(d); output n })");
  scale.fires("c = Conv(x, ones); d = Div(c, float32[]{16}); y = Floor(d)", "Conv Floor");
  scale.fires("c = Conv(x, w); d = Div(c, float32[]{18}); y = Floor(d)", "Conv Floor");
  scale.fires("c = Conv(x, ones); d = Div(c, float32[]{18}); s = Sigmoid(d); y = Round(s)", "Conv Sigmoid Round");

  const PassCheck shift("fuse_add_bias_into_conv", start);
  shift.holds_back("c = Conv(x, ones); a = Add(c, float32[]{0.1}); y = Greater(a, float32[]{3.1})");
  shift.fires("c = Conv(x, ones); a = Add(c, float32[]{0.5}); y = Floor(a)", "Conv Floor");
  PassCheck("fuse_bn_into_conv", start + "const v: float32[4] = {9}; ")
      .holds_back("c = Conv(x, ones); n = BatchNormalization(c, v, v, v, v); y = Floor(n)");
  PassCheck("fuse_matmul_add_bias_into_gemm", "input x: float32[2,3]; ")
      .holds_back("p = MatMul(x, float32[3,3]{1}); a = Add(p, float32[3]{0.1}); y = Ceil(a)");
}

TEST_CASE("fuse_pad_into_conv") {
  const PassCheck pass("fuse_pad_into_conv",
                       "input x: float32[1,2,5,5]; const w: float32[4,2,3,3] = random; const b: float32[4] = random; ");
  pass.fires("p = Pad(x, int64[8]{0,0,1,2,0,0,3,0}); y = Conv(p, w, pads=[1,0,0,1], strides=[2,1])", "Conv");
  pass.fires("p = Pad(x, int64[2]{1,2}, float32[]{0}, int64[1]{-1}); y = Conv(p, w, auto_pad=\"VALID\")", "Conv");
  pass.fires("opset 10; p = Pad(x, pads=[0,0,1,1,0,0,1,1]); y = Conv(p, w)", "Conv");
  pass.holds_back("p = Pad(x, int64[8]{0,0,1,1,0,0,1,1}, float32[]{1}); y = Conv(p, w)");
  pass.holds_back("p = Pad(x, int64[8]{0,0,1,1,0,0,1,1}, mode=\"edge\"); y = Conv(p, w)");
  pass.holds_back("p = Pad(x, int64[8]{0,0,-1,0,0,0,0,0}); y = Conv(p, w, pads=[1,1,1,1])");
  pass.holds_back("p = Pad(x, int64[8]{1,0,0,0,0,0,0,0}); y = Conv(p, w)");
  pass.holds_back("p = Pad(x, int64[8]{0,0,1,1,0,0,1,1}); y = Conv(p, w, auto_pad=\"SAME_UPPER\")");
}

TEST_CASE("fuse_pad_into_pool") {
  const PassCheck pass("fuse_pad_into_pool", "input x: float32[1,2,5,5]; const around: int64[8] = {0,0,1,1,0,0,1,0}; ");
  pass.fires("p = Pad(x, around); y = AveragePool(p, kernel_shape=[2,2])", "AveragePool");
  pass.fires("p = Pad(x, around); y = AveragePool(p, kernel_shape=[3,3], pads=[1,1,1,1], count_include_pad=1)",
             "AveragePool");
  pass.fires("p = Pad(x, around, float32[]{-inf}); y = MaxPool(p, kernel_shape=[2,2], strides=[2,2])", "MaxPool");
  pass.holds_back("p = Pad(x, around); y = MaxPool(p, kernel_shape=[2,2])");
  pass.holds_back("p = Pad(x, around); y = AveragePool(p, kernel_shape=[3,3], pads=[1,1,1,1])");
  pass.holds_back("p = Pad(x, around); y = AveragePool(p, kernel_shape=[2,2], strides=[2,2], ceil_mode=1)");
  pass.holds_back("p = Pad(x, around, float32[]{-inf}); y = MaxPool(p, kernel_shape=[1,1])");
  pass.holds_back("p = Pad(x, around, float32[]{-inf}); m, y = MaxPool(p, kernel_shape=[2,2]); output y");
}

TEST_CASE("fuse_matmul_add_bias_into_gemm") {
  const PassCheck pass("fuse_matmul_add_bias_into_gemm", "input x: float32[?,4]; const w: float32[4,2] = random; ");
  pass.fires("p = MatMul(x, w); y = Add(float32[2]{1,2}, p)", "Gemm");
  pass.holds_back("p = MatMul(x, w); y = Add(p, float32[1,1,2]{1,2})");
  pass.holds_back("input r: float32[1,4]; p = MatMul(r, w); y = Add(p, float32[3,2]{1})");
  pass.holds_back("input t: float32[2,3,4]; p = MatMul(t, w); y = Add(p, float32[2]{1,2})");
  pass.holds_back("p = MatMul(x, w); y = Add(p, float32[2]{1,2}); output y, p");
}

TEST_CASE("fuse_transpose_into_gemm") {
  const PassCheck pass("fuse_transpose_into_gemm", "input a: float32[3,3]; input b: float32[3,3]; ");
  pass.fires("s = Transpose(a); t = Transpose(b, perm=[1,0]); y = Gemm(s, t, transB=1)", "Gemm");
  pass.holds_back("s = Transpose(a, perm=[0,1]); t = Transpose(b); y = Gemm(s, b, t)");
}

TEST_CASE("replace_einsum_with_matmul") {
  const PassCheck pass("replace_einsum_with_matmul", "input a: float32[2,2,3,3]; input b: float32[2,2,3,3]; ");
  pass.fires("y = Einsum(a, b, equation=\"bhij,bhjd->bhid\")", "MatMul");
  pass.fires("y = Einsum(a, b, equation=\"bhid, bhjd -> bhij\")", "Transpose MatMul");
  pass.fires("y = Einsum(a, b, equation=\"hbjd,bhid->bhij\")", "Transpose MatMul");
  pass.fires("input w: float32[3,5]; y = Einsum(a, w, equation=\"bhij,jk->bhik\")", "MatMul");
  pass.holds_back("y = Einsum(a, b, equation=\"bhij,bhij->bhij\")");
  pass.holds_back("y = Einsum(a, b, equation=\"bhij,bhjd->bid\")");
  pass.holds_back("y = Einsum(a, b, equation=\"bhii,bhid->bhid\")");
  pass.holds_back("input w: float32[2,3,3]; y = Einsum(a, w, equation=\"bhij,bjk->bhik\")");
}

TEST_CASE("fuse_qkv") {
  const PassCheck pass("fuse_qkv",
                       "input x: float32[?,2,4]; const wq: float32[4,3] = random; const wk: float32[4,3] = random; "
                       "const wv: float32[4,2] = random; q = MatMul(x, wq); k = MatMul(x, wk); ");
  pass.fires("v = MatMul(x, wv); output q, k, v", "MatMul Split");
  pass.fires("opset 9; v = MatMul(x, wv); output q, k, v", "MatMul Split");
  pass.fires("a = Add(float32[3]{1,2,3}, q); v = MatMul(x, wv); c = Add(v, float32[2]{4,5}); output a, k, c",
             "MatMul Add Split");
  pass.fires("v = MatMul(x, wv); c = Add(v, float32[2]{4,5}); output q, k, v, c", "MatMul Split Add");
  pass.holds_back("n = Neg(x); v = MatMul(n, wv); output q, k, v");
  pass.holds_back("input fed: float32[4,2] = random; v = MatMul(x, fed); output q, k, v");
  const std::string wide = "const wide: float32[4,5000] = random; v = MatMul(x, wide); ";
  pass.fires(wide + "output q, k, v", "MatMul Split");
  pass.holds_back(wide + "n = Neg(x); again = MatMul(n, wide); output q, k, v, again");
}

TEST_CASE("adjust_slice_and_matmul") {
  const PassCheck pass("adjust_slice_and_matmul", "input x: float32[5,4]; ");
  pass.fires("s = Slice(x, int64[1]{1}, int64[1]{3}); y = MatMul(s, float32[4,1]{1,2,3,4})", "MatMul Slice");
  pass.holds_back("s = Slice(x, int64[1]{1}, int64[1]{3}, int64[1]{-1}); y = MatMul(s, float32[2,1]{1,2})");
}

}  // namespace
}  // namespace minirt::test
