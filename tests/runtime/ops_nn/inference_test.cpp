// What the optimizer learns from the network operators while some dimensions are unknown.
#include <doctest/doctest.h>

#include "support/node.h"

namespace minirt::test {
namespace {

TEST_CASE("convolutions size each axis that is known") {
  CHECK(inferred_type("Conv(a, b, strides=[2,2])", {"float32[?,?,9,?]", "float32[8,3,3,3]"}) == "float32[?,8,4,?]");
  CHECK(inferred_type("Conv(a, b, strides=[2], auto_pad=\"SAME_UPPER\")", {"float32[1,3,9]", "float32[?,?,?]"}) ==
        "float32[1,?,5]");
  CHECK(inferred_type("ConvTranspose(a, b, group=2, output_shape=[7])", {"float32[1,4,?]", "float32[4,3,2]"}) ==
        "float32[1,6,7]");
  CHECK(inferred_type("ConvInteger(a, b)", {"uint8[?,3,9]", "int8[8,3,3]"}) == "int32[?,8,7]");
}

TEST_CASE("products broadcast unknown batches") {
  CHECK(inferred_type("MatMul(a, b)", {"float32[?,1,?,?]", "float32[5,?,4,6]"}) == "float32[5,?,?,6]");
  CHECK(inferred_type("Gemm(a, b, c, transB=1)", {"float32[?,?]", "float32[6,4]", "float32[3,1]"}) == "float32[3,6]");
  CHECK(inferred_type("Einsum(a, b, equation=\"...ik,...kj\")", {"float32[?,2,?]", "float32[3,4,?]"}) ==
        "float32[3,2,?]");
}

TEST_CASE("sequence operators keep what does not depend on time") {
  CHECK(inferred_type("LSTM(a, b, c)", {"float32[?,2,3]", "float32[1,20,3]", "float32[1,20,5]"}) == "float32[?,1,2,5]");
  CHECK(inferred_type("Attention(a, b, c, q_num_heads=4, kv_num_heads=2)",
                      {"float32[1,?,32]", "float32[1,?,16]", "float32[1,?,6]"}) == "float32[1,?,12]");
  CHECK(inferred_type("STFT(a, b, c)", {"float32[2,?,1]", "int64[]", "float32[400]"}) == "float32[2,?,201,2]");
}

TEST_CASE("a size that is fed leaves the rank known") {
  CHECK(inferred_type("AffineGrid(a, b)", {"float32[3,2,3]", "int64[4]"}) == "float32[3,?,?,2]");
  CHECK(inferred_type("Col2Im(a, b, int64[2]{2,2})", {"float32[1,12,?]", "int64[2]"}) == "float32[1,3,?,?]");
  CHECK(inferred_type("DFT(a, b)", {"float32[3,?,1]", "int64[]"}) == "float32[3,?,2]");
}

}  // namespace
}  // namespace minirt::test
