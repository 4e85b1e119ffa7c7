// com.microsoft's quantized operators agree with their spelling in DequantizeLinear and QuantizeLinear.
//
// Scales are powers of two, so that the float arithmetic is exact too.
#include <doctest/doctest.h>

#include "ir/failure.h"
#include "support/alike.h"
#include "support/run.h"

namespace minirt::test {
namespace {

/// `a` and `b` are 8-bit images of type `dtype`, and `ra` and `rb` what they stand for.
std::string with_images(std::string_view dtype, std::string_view body) {
  return ir::text(R"(opset 1 com.microsoft
    input x: float32[2,5,4,6]; input z: float32[2,5,4,6]
    const sa: float32[] = {0.0078125}; const sb: float32[] = {0.015625}; const sy: float32[] = {0.03125}
    const za: )",
                  dtype, "[] = {70}; const zb: ", dtype, "[] = {101}; const zy: ", dtype, R"([] = {33}
    a = QuantizeLinear(x, sa, za); ra = DequantizeLinear(a, sa, za)
    b = QuantizeLinear(z, sb, zb); rb = DequantizeLinear(b, sb, zb)
  )",
                  body);
}

/// `body` gives the bytes `y`, and the floats `r` that they should be the quantization of.
void check_spelling(std::string_view body) {
  for (const char* dtype : {"uint8", "int8"}) {
    check_alike(with_images(dtype, ir::text(body, "; e = QuantizeLinear(r, sy, zy); output y, e")));
  }
}

TEST_CASE("QLinearAdd and QLinearMul") {
  check_spelling("y = com.microsoft.QLinearAdd(a, sa, za, b, sb, zb, sy, zy); r = Add(ra, rb)");
  check_spelling(R"(c = Slice(b, int64[1]{0}, int64[1]{1}, int64[1]{3}); rc = DequantizeLinear(c, sb)
      y = com.microsoft.QLinearMul(c, sb, _, a, sa, za, sy, zy); r = Mul(rc, ra))");
}

TEST_CASE("QLinearSigmoid and QLinearLeakyRelu") {
  check_spelling("y = com.microsoft.QLinearSigmoid(a, sa, za, sy, zy); r = Sigmoid(ra)");
  check_spelling("y = com.microsoft.QLinearLeakyRelu(a, sa, za, sy, zy, alpha=0.25); r = LeakyRelu(ra, alpha=0.25)");
}

TEST_CASE("QLinearConcat") {
  check_spelling(R"(rc = DequantizeLinear(b, sy, zy)
      y = com.microsoft.QLinearConcat(sy, zy, a, sa, za, b, sy, zy, b, sb, zb, axis=-3); r = Concat(ra, rc, rb, axis=1))");
}

TEST_CASE("QLinearAveragePool and QLinearGlobalAveragePool, in both layouts") {
  const std::string_view window = "kernel_shape=[2,2], strides=[1,2], pads=[1,0,0,1]";
  check_spelling(ir::text("y = com.microsoft.QLinearAveragePool(a, sa, za, sy, zy, ", window, "); r = AveragePool(ra, ",
                          window, ")"));
  check_spelling(
      ir::text("y = com.microsoft.QLinearAveragePool(a, sa, za, sy, zy, channels_last=1, count_include_pad=1, ", window,
               "); t = Transpose(ra, perm=[0,3,1,2]); p = AveragePool(t, count_include_pad=1, ", window,
               "); r = Transpose(p, perm=[0,2,3,1])"));
  check_spelling("y = com.microsoft.QLinearGlobalAveragePool(a, sa, za, sy, zy); r = GlobalAveragePool(ra)");
  check_spelling(
      "y = com.microsoft.QLinearGlobalAveragePool(a, sa, za, sy, zy, channels_last=1); r = ReduceMean(ra, "
      "int64[2]{1,2})");
}

TEST_CASE("QGemm") {
  const std::string values = R"(f = Reshape(a, int64[2]{40,6}); rf = DequantizeLinear(f, sa, za)
      const w: int8[3,40] = random(-128, 127); const sw: float32[3] = {0.001953125, 0.00390625, 0.001953125}
      const zw: int8[3] = {0,4,-7}; rw = DequantizeLinear(w, sw, zw, axis=0); sums = Mul(sw, sa)
  )";
  // The second bias varies along the rows.
  for (const char* bias : {"int32[3] random(-9000, 9000)", "int32[6,1]{1,-9000,500,7000,0,64}"}) {
    const std::string product = ir::text(values, "c = Identity(", bias, R"(); rc = Cast(c, to=1); scaled = Mul(rc, sums)
        r = Gemm(rf, rw, scaled, transA=1, transB=1, alpha=0.5, beta=0.5)
        y = com.microsoft.QGemm(f, sa, za, w, sw, zw, c, )");
    check_spelling(product + "sy, zy, transA=1, transB=1, alpha=0.5)");
    check_alike(with_images("uint8", product + "transA=1, transB=1, alpha=0.5); output y, r"));
  }
}

TEST_CASE("com.microsoft's quantized operators refuse what does not fit") {
  const auto refused = [](const char* node, const char* words) {
    check_refused(with_images("uint8", ir::text("y = com.microsoft.", node, "; output y")), words);
  };
  refused("QLinearAdd(a, sa, za, b, sb)", "three scales");
  refused("QLinearAdd(a, float32[2]{1}, za, b, sb, zb, sy, zy)", "must be a scalar");
  refused("QLinearMul(a, sa, int8[]{0}, b, sb, zb, sy, zy)", "int8");
  refused("QLinearSigmoid(a, sa, za)", "scale is required");
  refused("QLinearConcat(sy, zy, a, sa, za, b, axis=1)", "needs a scale and a zero point");
  refused("QLinearConcat(sy, zy, a, sa, za, uint8[2,5,1,1]{0}, sb, zb, axis=1)", "[2,5,1,1]");
  refused("QLinearAveragePool(a, sa, za, sy, zy)", "kernel_shape");
  refused("QGemm(a, sa, za, b, sb, zb)", "rank");
}

}  // namespace
}  // namespace minirt::test
