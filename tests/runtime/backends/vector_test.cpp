// How the SIMD back end cuts copies, elementwise work and reductions into kernel calls and among threads.
#include <doctest/doctest.h>

#include "ir/failure.h"
#include "support/run.h"

namespace minirt::test {
namespace {

TEST_CASE("layout changes agree with the plain loops") {
  for (const char* graph : {
           "input x: float32[2,3,61,67]; y = Transpose(x, perm=[0,2,3,1]); output y",
           "input x: float32[2,61,67,3]; y = Transpose(x, perm=[0,3,1,2]); output y",
           "input x: int32[300,2,58]; y = Transpose(x, perm=[0,2,1]); output y",
           "input x: float32[5,37,3,70]; y = Transpose(x, perm=[3,0,2,1]); output y",
           "input x: float32[33,7,5,19]; y = Transpose(x, perm=[2,0,1,3]); output y",
           "input x: uint8[40,9,50]; y = Transpose(x, perm=[2,1,0]); output y",
           "input x: float16[2,3,21,17]; y = MaxPool(x, kernel_shape=[2,2]); output y",
           "input x: uint8[2,3,21,17]; f = Cast(x, to=1); y = MaxPool(f, kernel_shape=[2,2]); output y",
           "input x: float32[70,1]; y = Expand(x, int64[3]{9,70,41}); output y",
           "input x: float32[9,40]; y = Slice(x, int64[2]{-1,-1}, int64[2]{-99,-99}, _, int64[2]{-1,-3}); output y",
       }) {
    check_against_reference(graph, 0);
  }
}

TEST_CASE("broadcasting agrees with the plain loops") {
  for (const char* graph : {
           "input a: float32[9001,3]; input b: float32[3]; s = Sub(a, b); y = Relu(s); output y",
           "input a: float32[7,1,301]; input b: float32[29,1]; y = Mul(a, b); output y",
           "input a: float32[9,1]; input b: float32[9,1]; e = Expand(a, int64[2]{9,20}); y = Add(e, b); output y",
           "input a: float32[50,4]; c, d = Split(a, int64[2]{1,3}, axis=1); y = Tanh(c); z = Div(d, c); output y, z",
       }) {
    check_against_reference(graph);
  }
}

TEST_CASE("reductions that threads share agree with the plain loops") {
  for (const char* graph : {
           "input x: float32[3,1001,37]; y = ReduceMean(x, int64[1]{1}); output y",
           "input x: float32[40003]; y = ReduceMax(x); output y",
           "input x: float32[5,40,301]; y = ReduceSum(x, int64[1]{1}); output y",
           "input x: float32[2,9,1001]; y = Softmax(x, axis=1); z = LogSoftmax(x); output y, z",
           "input x: float32[301,70]; input s: float32[70]; y = LayerNormalization(x, s, s); output y",
           "input x: float32[2,21,31,33]; y = MaxPool(x, kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]); output y",
           R"(input x: float32[2,30,31,12]; input s: float32[12]; t = Transpose(x, perm=[0,3,1,2])
              y = GroupNormalization(t, s, s, num_groups=4); output y)",
       }) {
    check_against_reference(graph);
  }
}

TEST_CASE("a pool does not copy its lines into padding that dwarfs them") {
  const auto copies_lines = [](int padding) {
    const std::string graph = ir::text("input x: float32[1,1,2,16]; y = MaxPool(x, kernel_shape=[1,2], pads=[0,",
                                       padding, ",0,0], strides=[1,1000000000]); output y");
    return planned_kernels(graph).find("pool_lines") != std::string::npos;
  };
  CHECK(copies_lines(1));
  CHECK_FALSE(copies_lines(500'000'000));
}

TEST_CASE("resizing agrees with the plain loops in every layout, along any axes") {
  const auto check = [](const char* source, const char* sizes) {
    for (const char* mode : {R"(mode="nearest")", R"(mode="linear")", R"(mode="cubic", antialias=1)"}) {
      check_against_reference(
          ir::text(source, "; r = Resize(x, _, _, int64[4]{", sizes, "}, ", mode, ")\n", "output r"));
    }
  };
  const char* const planar = "input x: float32[2,3,20,19]";
  check(planar, "2,3,41,70");
  check(planar, "2,3,2,5");
  check(planar, "3,3,20,9");
  check(planar, "2,5,7,30");
  check("input p: float32[1,7,9,3]; x = Transpose(p, perm=[0,3,1,2])", "1,3,14,20");
  check("input p: float32[1,1,1,21]; x = Transpose(p, perm=[0,3,1,2])", "1,21,5,4");
  const char* const sliced = R"(input p: float32[1,5,6,23]; t = Transpose(p, perm=[0,3,1,2])
                                x = Slice(t, int64[1]{1}, int64[1]{22}, int64[1]{1}))";
  check(sliced, "1,21,9,11");
  check(sliced, "1,21,9,6");
}

TEST_CASE("resizing writes straight into part of a concatenation") {
  for (const char* width : {"6", "12"}) {
    check_against_reference(ir::text("input p: float32[1,5,6,7]; input q: float32[1,10,", width, R"(,3]
        x = Transpose(p, perm=[0,3,1,2]); z = Transpose(q, perm=[0,3,1,2])
        r = Resize(x, _, _, int64[4]{1,7,10,)",
                                     width, R"(}, mode="linear")
        c = Concat(r, z, axis=1); y = MaxPool(c, kernel_shape=[2,2]); output y)"));
  }
}

}  // namespace
}  // namespace minirt::test
