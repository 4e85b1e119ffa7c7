// The Reduce operators, ArgMax, ArgMin and the softmax family.
#include <doctest/doctest.h>

#include "ir/failure.h"
#include "support/node.h"
#include "support/run.h"

namespace minirt::test {
namespace {

TEST_CASE("each reduction gives its known value") {
  check_outputs(
      R"(opset 12; input x: float32[2,2]
      a = ReduceSum(x, axes=[0]); b = ReduceMean(x, axes=[-1], keepdims=0); c = ReduceProd(x)
      d = ReduceMin(x, axes=[1]); e = ReduceMax(x, keepdims=0); f = ReduceL1(x, axes=[1], keepdims=0)
      g = ReduceL2(x, axes=[1]); h = ReduceSumSquare(x, axes=[0, -2]); i = ReduceLogSum(x)
      output a, b, c, d, e, f, g, h, i)",
      {"float32[2,2]{3,-4,-5,12}"},
      {"float32[1,2]{-2,8}", "float32[2]{-0.5,3.5}", "float32[1,1]{720}", "float32[2,1]{-4,-5}", "float32[]{12}",
       "float32[2]{7,17}", "float32[2,1]{5,13}", "float32[1,2]{34,160}", "float32[1,1]{1.7917595}"});
}

TEST_CASE("reduced axes need not be neighbours, and the input may lie in any order") {
  check_outputs(R"(input x: float32[2,3,2]; input axes: int64[2]
      a = ReduceMean(x, axes, keepdims=0); t = Transpose(x, perm=[2,0,1]); b = ReduceSum(t, int64[1]{1}, keepdims=0)
      i = Cast(t, to=6); c = ReduceSum(i, axes, keepdims=0); output a, b, c)",
                {"float32[2,3,2]{0,1,2,3,4,5,6,7,8,9,10,11}", "int64[2]{2,0}"},
                {"float32[3]{3.5,5.5,7.5}", "float32[2,3]{6,10,14,8,12,16}", "int32[2]{15,51}"});
}

TEST_CASE("no axes mean all, or with noop_with_empty_axes none") {
  check_outputs(R"(input x: float32[2]; const none: int64[0] = {}
      a = ReduceSum(x, none); b = ReduceSum(x, none, noop_with_empty_axes=1)
      c = ReduceSumSquare(x, noop_with_empty_axes=1); output a, b, c)",
                {"float32[2]{-3,4}"}, {"float32[1]{1}", "float32[2]{-3,4}", "float32[2]{9,16}"});
}

TEST_CASE("reducing nothing gives the identity of the type") {
  const char* const extremes = "a = ReduceMax(x, keepdims=0); b = ReduceMin(x, keepdims=0); output a, b";
  check_outputs(ir::text("input x: float32[0]; ", extremes), {"float32[0]{}"}, {"float32[]{-inf}", "float32[]{inf}"});
  check_outputs(ir::text("input x: int8[0]; ", extremes), {"int8[0]{}"}, {"int8[]{-128}", "int8[]{127}"});
  check_outputs(ir::text("input x: bool[0]; ", extremes), {"bool[0]{}"}, {"bool[]{0}", "bool[]{1}"});
  check_outputs(R"(opset 13; input x: float32[2,0]
      a = ReduceProd(x, axes=[1]); b = ReduceLogSumExp(x, axes=[1]); c = ReduceL2(x, axes=[0]); output a, b, c)",
                {"float32[2,0]{}"}, {"float32[2,1]{1}", "float32[2,1]{-inf}", "float32[1,0]{}"});
}

TEST_CASE("integers and float64 are reduced exactly") {
  check_outputs("input x: int64[2]; a = ReduceSum(x); b = ReduceMean(x); c = ReduceMax(x); output a, b, c",
                {"int64[2]{-9007199254740993,-2}"},
                {"int64[1]{-9007199254740995}", "int64[1]{-4503599627370497}", "int64[1]{-2}"});
  check_outputs("input x: uint64[2]; y = ReduceMax(x); output y", {"uint64[2]{1,18446744073709551615}"},
                {"uint64[1]{18446744073709551615}"});
  check_outputs("input x: float64[3]; y = ReduceSum(x); output y", {"float64[3]{1e10,0.25,-1e10}"},
                {"float64[1]{0.25}"}, 0);
  check_outputs("input x: int32[2]; y = ReduceL2(x); output y", {"int32[2]{-60000,80000}"}, {"int32[1]{100000}"});
}

TEST_CASE("ReduceLogSumExp neither overflows nor makes NaN of infinities") {
  check_outputs("input x: float32[3,2]; y = ReduceLogSumExp(x, int64[1]{1}, keepdims=0); output y",
                {"float32[3,2]{100,100,-inf,-inf,inf,0}"}, {"float32[3]{100.693147,-inf,inf}"});
}

TEST_CASE("ArgMax and ArgMin break ties as asked, and find NaN") {
  check_outputs(R"(input x: float32[2,3]
      a = ArgMax(x, axis=1); b = ArgMax(x, axis=-1, select_last_index=1, keepdims=0); c = ArgMin(x)
      t = Transpose(x); d = ArgMin(t, keepdims=0); output a, b, c, d)",
                {"float32[2,3]{2,-1,2,1,nan,5}"},
                {"int64[2,1]{0,1}", "int64[2]{2,1}", "int64[1,3]{1,1,0}", "int64[2]{1,1}"});
  check_outputs("input x: int64[2]; y = ArgMax(x); output y", {"int64[2]{9007199254740992,9007199254740993}"},
                {"int64[1]{1}"});
}

TEST_CASE("the softmax family flattens trailing axes before opset 13 only") {
  const char* const nodes = "input x: float32[1,2,2]; a = Softmax(x, axis=1); b = Hardmax(x, axis=1); output a, b";
  const Literals x{"float32[1,2,2]{0,1.0986123,1.0986123,0}"};
  check_outputs(ir::text("opset 11; ", nodes), x,
                {"float32[1,2,2]{0.125,0.375,0.375,0.125}", "float32[1,2,2]{0,1,0,0}"});
  check_outputs(ir::text("opset 13; ", nodes), x, {"float32[1,2,2]{0.25,0.75,0.75,0.25}", "float32[1,2,2]{0,1,1,0}"});
}

TEST_CASE("an old Softmax gathers axes that lie apart") {
  check_outputs("opset 11; input x: float32[2,2,2]; t = Transpose(x, perm=[1,0,2]); y = Softmax(t); output y",
                {"float32[2,2,2]{0,0,0,-inf,0,0,-inf,0}"}, {"float32[2,2,2]{0.25,0.25,0.25,0.25,0.5,0,0,0.5}"});
}

TEST_CASE("LogSoftmax keeps large differences, and float64 its digits") {
  check_outputs("input x: float32[2]; y = LogSoftmax(x); output y", {"float32[2]{500,0}"}, {"float32[2]{0,-500}"});
  check_outputs("input x: float64[3]; y = Softmax(x); output y", {"float64[3]{7}"}, {"float64[3]{0.3333333333333333}"},
                1e-15);
}

TEST_CASE("reductions and softmax leave a channels-last tensor where it lies") {
  const std::string operations = planned_operations(R"(input x: float32[1,5,6,7]; t = Transpose(x, perm=[0,3,1,2])
      s = Softmax(t, axis=1); y = ReduceMean(s, int64[2]{2,3}); output y)",
                                                    {.optimize = false});
  CHECK(operations == "Softmax ReduceMean");
}

TEST_CASE("bad axes are refused") {
  check_refused("input x: float32[2,3]; y = ReduceSum(x, int64[1]{2}); output y", "axis 2");
  check_refused("input x: float32[2,3]; y = Softmax(x, axis=-3); output y", "axis -3");
  check_refused("input x: float32[2,0]; y = ArgMax(x, axis=1); output y", "is empty");
}

TEST_CASE("the logarithm of a sum of exponentials keeps what is small beside the largest term") {
  for (const char* type : {"float32", "float64"}) {
    const auto tensor = [&](const char* rest) { return ir::text(type, rest); };
    const std::string tiny = tensor("[1]{-4.24835426e-18}");
    check_node("s = LogSoftmax(a); Gather(s, int64[1]{1})", {tensor("[3]{-inf,50,10}")}, {tiny}, kTolerance);
    check_node("s = LogSoftmax(a, axis=0); GatherND(s, int64[1,2]{1,0})", {tensor("[2,2]{10,0,50,0}")}, {tiny},
               kTolerance);
    check_node("LogSoftmax(a)", {tensor("[3]{5,5,-inf}")}, {tensor("[3]{-0.69314718,-0.69314718,-inf}")}, kTolerance);
    check_node("ReduceLogSumExp(a)", {tensor("[2]{0,-40}")}, {tensor("[1]{4.24835426e-18}")}, kTolerance);
  }
}

TEST_CASE("a norm is found though its squares overflow or vanish") {
  check_node("ReduceL2(a)", {"float32[2]{3e30,-4e30}"}, {"float32[1]{5e30}"}, kTolerance);
  check_node("ReduceL2(a)", {"float32[2]{3e-30,-4e-30}"}, {"float32[1]{5e-30}"}, kTolerance);
  check_node("ReduceL2(a, int64[1]{1}, keepdims=0)", {"float32[4,2]{0,0,inf,1,nan,1,5,12}"},
             {"float32[4]{0,inf,nan,13}"});
  check_node("LpNormalization(a)", {"float32[3,2]{3e30,4e30,3e-30,4e-30,0,0}"}, {"float32[3,2]{0.6,0.8,0.6,0.8,0,0}"},
             kTolerance);
}

}  // namespace
}  // namespace minirt::test
