// The pooling operators.
#include <doctest/doctest.h>

#include "ir/failure.h"
#include "support/run.h"

namespace minirt::test {
namespace {

TEST_CASE("padding never wins a MaxPool, whatever the type") {
  for (const char* type : {"float32", "float16", "float64", "int8"}) {
    check_outputs(
        ir::text("input x: ", type, "[1,1,4]; y = MaxPool(x, kernel_shape=[2], strides=[2], pads=[1,1]); output y"),
        {ir::text(type, "[1,1,4]{-4,-3,-2,-5}")}, {ir::text(type, "[1,1,3]{-4,-2,-5}")});
  }
}

TEST_CASE("an AveragePool counts declared padding if asked, but never the overhang of ceil_mode") {
  check_outputs(R"(input x: float32[1,1,4]
      a = AveragePool(x, kernel_shape=[3], strides=[2], pads=[1,0], ceil_mode=1)
      b = AveragePool(x, kernel_shape=[3], strides=[3], pads=[1,0], ceil_mode=1, count_include_pad=1)
      c = AveragePool(x, kernel_shape=[2], dilations=[2]); output a, b, c)",
                {"float32[1,1,4]{3,6,-9,12}"},
                {"float32[1,1,2]{4.5,3}", "float32[1,1,2]{3,1.5}", "float32[1,1,2]{-3,9}"});
}

TEST_CASE("MaxPool of bytes gives the least one for a window that holds only padding") {
  for (const char* outputs : {"y", "y, places"}) {
    check_outputs(ir::text("input x: int8[1,1,2]; ", outputs,
                           " = MaxPool(x, kernel_shape=[2], dilations=[3], pads=[1,1]); output y"),
                  {"int8[1,1,2]{5,-7}"}, {"int8[1,1,1]{-128}"});
  }
}

TEST_CASE("MaxPool numbers its indices through all images, by rows or by columns") {
  check_outputs(R"(input x: float32[1,2,2,3]
      y, rows = MaxPool(x, kernel_shape=[2,2]); z, columns = MaxPool(x, kernel_shape=[2,2], storage_order=1)
      output y, rows, columns)",
                {"float32[1,2,2,3]{1,5,5,2,0,-1,0,0,0,7,0,8}"},
                {"float32[1,2,1,2]{5,5,7,8}", "int64[1,2,1,2]{1,1,9,11}", "int64[1,2,1,2]{2,2,7,11}"});
}

TEST_CASE("LpPool sums over the part of each window that is inside") {
  check_outputs(R"(input x: float32[1,1,3]; a = LpPool(x, kernel_shape=[2], strides=[2], ceil_mode=1)
      b = LpPool(x, kernel_shape=[2], p=1, auto_pad="SAME_LOWER"); output a, b)",
                {"float32[1,1,3]{3,-4,-2}"}, {"float32[1,1,2]{5,2}", "float32[1,1,3]{3,7,6}"});
}

TEST_CASE("the global pools reduce all spatial axes") {
  check_outputs(R"(input x: float32[1,2,1,3]
      a = GlobalAveragePool(x); b = GlobalMaxPool(x); c = GlobalLpPool(x, p=3); output a, b, c)",
                {"float32[1,2,1,3]{3,4,5,-1,-6,-8}"},
                {"float32[1,2,1,1]{4,-5}", "float32[1,2,1,1]{5,-1}", "float32[1,2,1,1]{6,9}"});
}

TEST_CASE("MaxUnpool undoes a MaxPool of an odd size") {
  check_outputs(R"(input x: float32[1,2,3,3]; y, i = MaxPool(x, kernel_shape=[2,2], strides=[2,2]); s = Shape(x)
      z = MaxUnpool(y, i, s, kernel_shape=[2,2], strides=[2,2]); output z)",
                {"float32[1,2,3,3]{1,2,9,4,3,9,9,9,9,1,5,9,2,3,9,9,9,9}"},
                {"float32[1,2,3,3]{0,0,0,4,0,0,0,0,0,0,5,0,0,0,0,0,0,0}"});
}

TEST_CASE("MaxUnpool also takes indices into the shape that its attributes imply") {
  check_outputs(R"(input x: float32[1,2,1]; const i: int64[1,2,1] = {1,2}
      a = MaxUnpool(x, i, kernel_shape=[2]); b = MaxUnpool(x, i, int64[3]{1,2,3}, kernel_shape=[2]); output a, b)",
                {"float32[1,2,1]{5,6}"}, {"float32[1,2,2]{0,5,6,0}", "float32[1,2,3]{0,5,0,6,0,0}"});
}

TEST_CASE("MaxUnpool copes with attributes that imply an empty shape") {
  const auto unpooled = [](std::string_view arguments) {
    return ir::text("input x: float32[1,1,1]; y = MaxUnpool(x, ", arguments,
                    ", kernel_shape=[2], pads=[1,1]); output y");
  };
  check_outputs(unpooled("int64[1,1,1]{2}, int64[3]{1,1,3}"), {"float32[1,1,1]{5}"}, {"float32[1,1,3]{0,0,5}"});
  check_outputs(unpooled("int64[1,1,1]{0}"), {"float32[1,1,1]{5}"}, {"float32[1,1,0]{}"});
  check_refused(unpooled("int64[1,1,1]{3}, int64[3]{1,1,3}"), "index 3 is outside");
}

TEST_CASE("MaxUnpool of nothing gives zeros") {
  check_outputs(R"(input x: float32[1,1,0]; input i: int64[1,1,0]
      y = MaxUnpool(x, i, int64[3]{1,1,2}, kernel_shape=[2]); output y)",
                {"float32[1,1,0]{}", "int64[1,1,0]{}"}, {"float32[1,1,2]{0,0}"});
}

TEST_CASE("bad pools are refused") {
  check_refused("input x: float32[1,1,4]; y = MaxPool(x); output y", "kernel_shape");
  check_refused("input x: float32[1,1,4]; y = AveragePool(x, kernel_shape=[5]); output y", "too small");
  check_refused("input x: float32[1,1,4]; y = LpPool(x, kernel_shape=[2], p=0); output y", "p must be positive");
  check_refused("input x: float32[1,1,1]; y = MaxUnpool(x, int64[1,1,1]{2}, kernel_shape=[2]); output y", "index 2");
  check_refused("input x: float32[1,1,1]; y = MaxUnpool(x, int64[1,1,1]{0}, int64[1]{2}, kernel_shape=[2]); output y",
                "output_shape");
}

}  // namespace
}  // namespace minirt::test
