// Arithmetic, comparisons, logic and running sums.
#include <doctest/doctest.h>

#include "support/node.h"
#include "support/run.h"

namespace minirt::test {
namespace {

TEST_CASE("Equal against one repeated value marks every place of a long row") {
  constexpr std::string_view kRange = "int32[19]{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18}";
  for (const char* operands : {"code, range", "range, code"}) {
    check_outputs(std::string("input code: int32[3,1]; input range: int32[19]; e = Equal(") + operands +
                      "); c = Cast(e, to=6); m = Mul(c, range); y = ReduceSum(m, int64[1]{1}); output y",
                  {"int32[3,1]{5, 17, -1}", kRange}, {"int32[3,1]{5, 17, 0}"});
  }
}

TEST_CASE("both inputs broadcast, in every kind of type") {
  for (const char* type : {"float32", "float16", "float64", "int8", "int64", "uint32"}) {
    check_node("Sub(a, b)", {ir::text(type, "[2,1]{10, 20}"), ir::text(type, "[3]{1, 2, 3}")},
               {ir::text(type, "[2,3]{9, 8, 7, 19, 18, 17}")});
  }
  check_node("Mul(a, b)", {"float32[]{2}", "float32[]{3}"}, {"float32[]{6}"});
  check_node("Add(a, b)", {"int32[0,1]{}", "int32[3]{1}"}, {"int32[0,3]{}"});
  check_node_refused("Add(a, b)", {"float32[2,3]{0}", "float32[4]{0}"}, "[2,3]");
  check_node_refused("Add(a, b)", {"float32[1]{0}", "int32[1]{0}"}, "int32");
}

TEST_CASE("opset 6 lines the second input up with an axis") {
  check_node("opset 6; Add(a, b, broadcast=1, axis=0)", {"float32[2,2]{0}", "float32[2]{1, 2}"},
             {"float32[2,2]{1, 1, 2, 2}"});
  check_node("opset 6; Greater(a, b, broadcast=1, axis=0)", {"float32[2,2]{1.5}", "float32[2]{1, 2}"},
             {"bool[2,2]{1, 1, 0, 0}"});
  check_node("opset 6; PRelu(a, b)", {"float32[1,2,2]{-1}", "float32[2]{1, 2}"}, {"float32[1,2,2]{-1, -1, -2, -2}"});
  check_node("PRelu(a, b)", {"float32[1,2,2]{-1}", "float32[2]{1, 2}"}, {"float32[1,2,2]{-1, -2, -1, -2}"});
  check_node_refused("opset 6; Add(a, b, broadcast=1, axis=1)", {"float32[2,2]{0}", "float32[2,2]{0}"}, "axis 1");
  check_node_refused("PRelu(a, b)", {"float32[1]{0}", "float32[2]{0}"}, "slope");
}

TEST_CASE("the experimental operators that old models hold") {
  check_node("opset 7; Affine(a, alpha=2.0, beta=1.0)", {"float32[2]{-1, 3}"}, {"float32[2]{-1, 7}"});
  check_node("opset 7; ImageScaler(a, scale=0.5, bias=[1.0, -1.0])", {"float32[1,2,1,2]{2, 4, 6, 8}"},
             {"float32[1,2,1,2]{2, 3, 2, 3}"});
  check_node_refused("opset 7; ImageScaler(a, bias=[1.0, 2.0])", {"float32[1,3,1,1]{0}"}, "[1,3,1,1]");
}

TEST_CASE("integers wrap, and are divided towards zero") {
  check_node("Add(a, b)", {"int64[1]{9223372036854775807}", "int64[1]{1}"}, {"int64[1]{-9223372036854775808}"});
  check_node("Mul(a, a)", {"uint16[1]{65535}"}, {"uint16[1]{1}"});
  check_node("Div(a, b)", {"int32[3]{-7, 7, -7}", "int32[3]{2, -2, -2}"}, {"int32[3]{-3, -3, 3}"});
  check_node("Div(a, b)", {"uint8[1]{0}", "uint8[1]{255}"}, {"uint8[1]{0}"});
  check_node_refused("Div(a, b)", {"uint8[1]{1}", "uint8[1]{0}"}, "division by zero");
  check_node_refused("Mod(a, b)", {"int64[1]{1}", "int64[1]{0}"}, "division by zero");
  check_node_refused("Div(a, b)", {"int8[1]{-128}", "int8[1]{-1}"}, "overflows");
}

TEST_CASE("Mod has the divisor's sign, or with fmod the dividend's") {
  const Literals inputs{"int32[4]{-7, 7, 6, -2147483648}", "int32[4]{3, -3, -3, -1}"};
  check_node("Mod(a, b)", inputs, {"int32[4]{2, -2, 0, 0}"});
  check_node("Mod(a, b, fmod=1)", inputs, {"int32[4]{-1, 1, 0, 0}"});
  check_node("Mod(a, b, fmod=1)", {"float32[2]{-5.5, 1}", "float32[2]{2, 0}"}, {"float32[2]{-1.5, nan}"});
}

TEST_CASE("Pow mixes types, and has cheaper forms for common exponents") {
  check_node("Pow(a, b)", {"int64[4]{3, -1, 2, 1}", "int64[4]{39, -3, -1, -5}"},
             {"int64[4]{4052555153018976267, -1, 0, 1}"});
  check_node("Pow(a, b)", {"int32[2]{9, 2}", "float32[2]{0.5, 3}"}, {"int32[2]{3, 8}"});
  check_node("Pow(a, b)", {"float32[2]{-2, 2}", "int64[2]{3, -1}"}, {"float32[2]{-8, 0.5}"}, kTolerance);
  check_node("Pow(a, float32[]{3})", {"float32[2]{-2, 3}"}, {"float32[2]{-8, 27}"});
  check_node("Pow(a, float32[]{0.5})", {"float32[2]{-4, 9}"}, {"float32[2]{nan, 3}"});
  check_node("Pow(a, int64[]{-1})", {"float32[1]{4}"}, {"float32[1]{0.25}"});
  check_node("Pow(a, float32[1,1]{2})", {"float32[1]{3}"}, {"float32[1,1]{9}"}, kTolerance);
  check_node_refused("Pow(a, b)", {"int32[1]{0}", "int32[1]{-1}"}, "division by zero");
}

TEST_CASE("Min, Max, Sum and Mean take any number of inputs") {
  const Literals inputs{"float32[2]{1, 8}", "float32[]{4}", "float32[1,2]{7, 0}"};
  check_node("Min(a, b, c)", inputs, {"float32[1,2]{1, 0}"});
  check_node("Max(a, b, c)", inputs, {"float32[1,2]{7, 8}"});
  check_node("Sum(a, b, c)", inputs, {"float32[1,2]{12, 12}"});
  check_node("Mean(a, b, c)", inputs, {"float32[1,2]{4, 4}"}, kTolerance);
  check_node("Mean(a, b)", {"float64[1]{1}", "float64[1]{2}"}, {"float64[1]{1.5}"});
  check_node("Max(a)", {"int8[1]{-3}"}, {"int8[1]{-3}"});
  check_node("Max(a, b)", {"float64[2]{nan, 1}", "float64[2]{1, nan}"}, {"float64[2]{nan, nan}"});
  check_node("Min(a, b)", {"uint64[1]{18446744073709551615}", "uint64[1]{1}"}, {"uint64[1]{1}"});
}

TEST_CASE("comparisons are false for NaN, and exact for large integers") {
  const Literals inputs{"float32[4]{1, 2, 3, nan}", "float32[]{2}"};
  check_node("Equal(a, b)", inputs, {"bool[4]{0, 1, 0, 0}"});
  check_node("Less(a, b)", inputs, {"bool[4]{1, 0, 0, 0}"});
  check_node("LessOrEqual(a, b)", inputs, {"bool[4]{1, 1, 0, 0}"});
  check_node("Greater(a, b)", inputs, {"bool[4]{0, 0, 1, 0}"});
  check_node("GreaterOrEqual(a, b)", inputs, {"bool[4]{0, 1, 1, 0}"});
  check_node("Less(a, b)", {"int64[1]{9007199254740992}", "int64[1]{9007199254740993}"}, {"bool[1]{1}"});
}

TEST_CASE("logic on booleans and on bits") {
  const Literals truths{"bool[2,1]{0, 1}", "bool[2]{0, 1}"};
  check_node("And(a, b)", truths, {"bool[2,2]{0, 0, 0, 1}"});
  check_node("Or(a, b)", truths, {"bool[2,2]{0, 1, 1, 1}"});
  check_node("Xor(a, b)", truths, {"bool[2,2]{0, 1, 1, 0}"});
  check_node("Not(a)", {"bool[2]{0, 1}"}, {"bool[2]{1, 0}"});
  check_node("BitwiseAnd(a, b)", {"int16[1]{-2}", "int16[1]{7}"}, {"int16[1]{6}"});
  check_node("BitwiseNot(a)", {"uint64[1]{1}"}, {"uint64[1]{18446744073709551614}"});
  check_node("BitShift(a, b, direction=\"LEFT\")", {"uint8[]{129}", "uint8[3]{1, 8, 200}"}, {"uint8[3]{2, 0, 0}"});
  check_node("BitShift(a, b, direction=\"RIGHT\")", {"uint64[]{16}", "uint64[2]{2, 64}"}, {"uint64[2]{4, 0}"});
}

TEST_CASE("IsNaN, IsInf and Shrink") {
  const Literals specials{"float16[4]{nan, inf, -inf, 1}"};
  check_node("IsNaN(a)", specials, {"bool[4]{1, 0, 0, 0}"});
  check_node("IsInf(a)", specials, {"bool[4]{0, 1, 1, 0}"});
  check_node("IsInf(a, detect_positive=0)", specials, {"bool[4]{0, 0, 1, 0}"});
  check_node("IsInf(a, detect_positive=0, detect_negative=0)", specials, {"bool[4]{0}"});
  check_node("Shrink(a, lambd=1.5, bias=1.0)", {"int32[4]{-3, -1, 1, 2}"}, {"int32[4]{-2, 0, 0, 1}"});
}

TEST_CASE("Where broadcasts all three inputs, and passes on only what it picks") {
  for (const char* type : {"float32", "float64", "int8", "int16"}) {
    check_node("Where(a, b, c)", {"bool[2,1]{1, 0}", ir::text(type, "[2]{1, 2}"), ir::text(type, "[]{9}")},
               {ir::text(type, "[2,2]{1, 2, 9, 9}")});
  }
  check_node("Where(a, b, c)", {"bool[2]{1, 0}", "float32[2]{1, nan}", "float32[2]{inf, 2}"}, {"float32[2]{1, 2}"});
  check_node("Where(bool[]{0}, a, b)", {"int32[2]{1}", "int32[]{2}"}, {"int32[2]{2}"});
  check_node_refused("Where(a, a, a)", {"float32[1]{0}"}, "float32");
}

TEST_CASE("CumSum and CumProd run either way along any axis") {
  const Literals x{"int32[2,3]{1, 2, 3, 4, 5, 6}"};
  check_node("CumSum(a, int64[]{-1})", x, {"int32[2,3]{1, 3, 6, 4, 9, 15}"});
  check_node("CumSum(a, int32[]{0})", x, {"int32[2,3]{1, 2, 3, 5, 7, 9}"});
  check_node("CumSum(a, int64[]{1}, exclusive=1, reverse=1)", x, {"int32[2,3]{5, 3, 0, 11, 6, 0}"});
  check_node("CumProd(a, int64[]{0}, exclusive=1, reverse=1)", x, {"int32[2,3]{4, 5, 6, 1, 1, 1}"});
  check_node("CumProd(a, b, reverse=1)", {"float32[3]{2, 3, 4}", "int64[]{0}"}, {"float32[3]{24, 12, 4}"});
  check_node_refused("CumSum(a, int64[]{2})", x, "axis");
}

TEST_CASE("elementwise operators read a transposed, sliced or expanded input where it lies") {
  const std::string_view graph = R"(
    input x: float32[2,5,4,9]; input s: float32[4,1]
    t = Transpose(x, perm=[0,3,1,2])
    u = Slice(t, int64[1]{1}, int64[1]{8}, int64[1]{1})
    e = Expand(s, int64[4]{1,7,4,5})
    f = Transpose(e, perm=[0,1,3,2])
    m = Mul(u, f)
    r = Tanh(m)
    y = Transpose(r, perm=[0,2,3,1])
    output y)";
  CHECK(planned_operations(graph, reference_options()) == "Mul Tanh");
  check_against_reference(graph);
}

TEST_CASE("plain loops are shared among threads") {
  check_against_reference(R"(
    input a: float64[3,20011]; input b: float64[3,1]
    less = Less(a, b)
    y = Where(less, a, b)
    z = CumSum(y, int64[]{1})
    output z)");
}

TEST_CASE("signed shifts fill with the sign, however far they go") {
  const Literals inputs{"int8[5]{-8,-8,-8,64,1}", "int8[5]{1,8,-1,1,-1}"};
  check_node(R"(BitShift(a, b, direction="RIGHT"))", inputs, {"int8[5]{-4,-1,-1,32,0}"});
  check_node(R"(BitShift(a, b, direction="LEFT"))", inputs, {"int8[5]{-16,0,0,-128,0}"});
}

TEST_CASE("Mod of floats has the divisor's sign, even when it is zero") {
  check_node("m = Mod(a, b); Reciprocal(m)", {"float32[4]{4,-4,-1,1}", "float32[4]{-2,2,5,-inf}"},
             {"float32[4]{-inf,inf,0.25,0}"});
}

TEST_CASE("LogCumSumExp neither overflows nor trips over infinities") {
  check_node("LogCumSumExp(a, axis=-1)", {"float32[3,3]{1000,1000,-inf, -inf,-inf,2, inf,inf,nan}"},
             {"float32[3,3]{1000,1000.693147,1000.693147, -inf,-inf,2, inf,inf,nan}"}, 1e-7);
  check_node("LogCumSumExp(a)", {"float64[2,2]{0,nan,0,1}"}, {"float64[2,2]{0,nan,0.6931471805599453,nan}"}, 1e-15);
}

}  // namespace
}  // namespace minirt::test
