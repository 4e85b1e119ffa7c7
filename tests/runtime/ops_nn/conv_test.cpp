// Conv and ConvTranspose: sizes and pads, fused operands, and refusals.
#include <doctest/doctest.h>

#include "ir/failure.h"
#include "support/run.h"

namespace minirt::test {
namespace {

TEST_CASE("Conv pads, strides, groups and adds its bias") {
  check_outputs(R"(input x: float32[1,2,5]
      y = Conv(x, float32[2,1,2]{1,10,-1,2}, float32[2]{0.5,0}, group=2, strides=[2], pads=[1,0]); output y)",
                {"float32[1,2,5]{1,2,3,4,5, 5,4,3,2,1}"}, {"float32[1,2,3]{10.5,32.5,54.5, 10,2,0}"});
  check_outputs(R"(input x: float16[1,1,2,2,2]; y = Conv(x, float16[1,1,2,1,2]{1,2,3,4}); output y)",
                {"float16[1,1,2,2,2]{1,2,3,4,5,6,7,8}"}, {"float16[1,1,1,2,1]{44,64}"});
}

TEST_CASE("SAME padding is sized from the dilated kernel, and its odd pixel goes to either end") {
  check_outputs(R"(input x: float32[1,1,4]; const w: float32[1,1,2] = {1,10}
      upper = Conv(x, w, dilations=[3], auto_pad="SAME_UPPER")
      lower = Conv(x, w, dilations=[3], auto_pad="SAME_LOWER", pads=[2,1])
      valid = Conv(x, w, dilations=[3], auto_pad="VALID", pads=[0,0])
      output upper, lower, valid)",
                {"float32[1,1,4]{1,2,3,4}"},
                {"float32[1,1,4]{30,41,2,3}", "float32[1,1,4]{20,30,41,2}", "float32[1,1,1]{41}"});
}

TEST_CASE("ConvTranspose crops by pads, by SAME or to output_shape") {
  check_outputs(R"(input x: float32[1,1,2]; const w: float32[1,1,3] = {1,2,3}
      padded = ConvTranspose(x, w, strides=[2], pads=[1,0], output_padding=[1])
      upper = ConvTranspose(x, w, strides=[2], auto_pad="SAME_UPPER")
      lower = ConvTranspose(x, w, strides=[2], auto_pad="SAME_LOWER")
      shifted = ConvTranspose(x, w, strides=[2], auto_pad="SAME_UPPER", output_padding=[1])
      cut = ConvTranspose(x, w, strides=[2], output_shape=[1,1,2])
      grown = ConvTranspose(x, w, strides=[2], output_shape=[6])
      output padded, upper, lower, shifted, cut, grown)",
                {"float32[1,1,2]{1,10}"},
                {"float32[1,1,5]{2,13,20,30,0}", "float32[1,1,4]{1,2,13,20}", "float32[1,1,4]{2,13,20,30}",
                 "float32[1,1,4]{2,13,20,30}", "float32[1,1,2]{13,20}", "float32[1,1,6]{1,2,13,20,30,0}"});
}

TEST_CASE("a convolution over nothing is its bias") {
  check_outputs(R"(input x: float32[1,0,2]; input w: float32[2,0,1]; y = Conv(x, w, float32[2]{3,4}); output y)",
                {"float32[1,0,2]{}", "float32[2,0,1]{}"}, {"float32[1,2,2]{3,3,4,4}"});
}

TEST_CASE("a fused residual may have any shape that broadcasts") {
  for (const char* op_type : {"Conv", "ConvTranspose"}) {
    for (const char* shape : {"[1,4,5,5]", "[4,1,1]", "[3,4,5,5]", "[2,1,1,1,5]", "[]"}) {
      check_against_reference(
          ir::text("input x: float32[1,4,5,5]; input z: float32", shape,
                   "; const w: float32[4,4,3,3] = random; const b: float32[4] = random; c = ", op_type,
                   "(x, w, b, pads=[1,1,1,1]); t = Tanh(c); s = Add(t, z); y = Relu(s); output y"));
    }
  }
}

TEST_CASE("a convolution that cannot be computed is refused with the cause") {
  const auto refused = [](const char* node, const char* words) {
    check_refused(ir::text("input image: float32[1,4,3,3]; const w: float32[2,4,2,2] = random; "
                           "const w3: float32[16,3,3,3] = random; const w2: float32[3,2,1,1] = random; y = ",
                           node, "; output y"),
                  words);
  };
  refused("Conv(image, w3)", "input 'image' has 4 channels, but weight 'w3' [16,3,3,3] expects 3");
  refused("ConvTranspose(image, w)", "expects 2");
  refused("Conv(image, w2, group=2)", "does not divide into 2 groups");
  refused("Conv(image, w, group=0)", "group must be positive");
  refused("Conv(image, w, strides=[0,1])", "strides must be positive");
  refused("Conv(image, w, pads=[0,-1,0,0])", "pads must not be negative");
  refused("Conv(image, w, pads=[1,1])", "pads must have 4 values");
  refused("Conv(image, w, pads=[0,0,0,9223372036854775807])", "too large");
  refused("Conv(image, w, kernel_shape=[3,3])", "kernel_shape is [3,3]");
  refused("Conv(float32[1,0,4294967296]{}, float32[1,0,4294967296]{})", "a kernel size above 2147483647");
  refused("Conv(float32[1,0,65,64]{}, float32[1,0,65,64]{})", "at most 4096 taps");
  refused("ConvInteger(uint8[1,0,4097]{}, uint8[1,0,4097]{})", "at most 4096 taps");
  refused("ConvTranspose(float32[1,0,1]{}, float32[0,1,4097]{})", "at most 4096 taps");
  refused("Conv(image, w, dilations=[3,1])", "too small for the kernel");
  refused("Conv(image, w, auto_pad=\"VALID\", pads=[1,1,1,1])", "contradict auto_pad");
  refused("Conv(image, w, auto_pad=\"SAME_UPPER\", pads=[9,9,9,9])", "contradict auto_pad");
  refused("Conv(image, w, auto_pad=\"SAME\")", "SAME_UPPER");
  refused("Conv(image, w, float32[3]{0})", "must be [2]");
  refused("ConvTranspose(image, float32[4,1,1,1]{1}, pads=[2,0,2,0])", "crop more than the whole output");
}

}  // namespace
}  // namespace minirt::test
