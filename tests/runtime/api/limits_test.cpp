// Models that ask for too much are refused at once, and those that only seem to are not.

#include <doctest/doctest.h>

#include <string>

#include "ir/failure.h"
#include "support/run.h"
#include "support/scratch.h"

namespace minirt::test {
namespace {

/// `x` has no elements, whatever its other lengths.
std::string on_empty(std::string_view lengths, std::string_view statements) {
  return ir::text("input e: float32[0]; x = Reshape(e, int64[2]{", lengths, "}, allowzero=1)\n", statements);
}

void check_beyond_memory(const std::string& graph, std::string_view words) {
  check_fails([&] { run(load(graph, {.memory_limit = 1 << 20}), {}); }, words);
}

TEST_CASE("a tensor has at most 12 axes") {
  check_outputs("y = Unsqueeze(int8[]{1}, int64[12]{0,1,2,3,4,5,6,7,8,9,10,11}); output y", {},
                {"int8[1,1,1,1,1,1,1,1,1,1,1,1]{1}"});
  check_refused("y = ConstantOfShape(int64[13]{1}); output y", "rank 13 is above the highest supported, 12");
}

TEST_CASE("a shape holds at most 2^48 elements, even if it is empty") {
  check_outputs(on_empty("0,281474976710656", "y = Size(x); output y"), {"float32[0]{}"}, {"int64[]{0}"});
  check_refused(on_empty("0,281474976710657", "output x"), "limit of 2^48 elements");
  check_refused("y = ConstantOfShape(int64[2]{4294967296,4294967296}); output y", "limit of 2^48 elements");
}

TEST_CASE("an empty result costs nothing, however long its other axes") {
  for (const char* call : {"EyeLike(x)", "Trilu(x)", "Softmax(x)", "CumSum(x, int64[]{0})", "Pad(x, int64[4]{0})"}) {
    check_outputs(on_empty("1099511627776,0", ir::text("y = ", call, "; output y")), {"float32[0]{}"},
                  {"float32[1099511627776,0]{}"});
  }
}

TEST_CASE("nor does a huge window over an empty image") {
  const std::string graph = R"(
    input e: float32[0]; x = Reshape(e, int64[5]{1,1,16777216,16777216,0}, allowzero=1)
    y = AveragePool(x, kernel_shape=[16777216,16777216,1], pads=[0,0,1,0,0,0])
    m, i = MaxPool(x, kernel_shape=[16777216,16777216,1], pads=[0,0,1,0,0,0]); output y, m, i)";
  check_outputs(graph, {"float32[0]{}"}, {"float32[1,1,1,1,1]{0}", "float32[1,1,1,1,1]{-inf}", "int64[1,1,1,1,1]{-1}"});
}

TEST_CASE("a sequence holds at most a million tensors") {
  check_refused(on_empty("1099511627776,0", "s = SplitToSequence(x); y = SequenceLength(s); output y"),
                "beyond the limit of 1000000");
}

TEST_CASE("tables outside tensor memory heed the memory limit") {
  check_beyond_memory(R"(y = Resize(uint8[2]{1,2}, _, _, int64[1]{100000}, mode="cubic"); output y)",
                      "(Resize): its table of samples would need 3.2 MB");
  check_beyond_memory("a = Expand(int8[]{0}, int64[1]{200000}); y = ReduceSum(float32[1]{1}, a); output y",
                      "(ReduceSum): out of memory: 1.6 MB is needed");
}

}  // namespace
}  // namespace minirt::test
