// The normalization operators.
#include <doctest/doctest.h>

#include "ir/failure.h"
#include "support/node.h"
#include "support/run.h"

namespace minirt::test {
namespace {

constexpr const char* kBatchNormParameters = R"(const s: float32[2] = {2,-1}; const b: float32[2] = {10,20}
    const m: float32[2] = {1,2}; const v: float32[2] = {3,15}
)";

TEST_CASE("BatchNormalization scales and shifts each channel") {
  check_outputs(ir::text(kBatchNormParameters,
                         "input x: float32[1,2,2]; y = BatchNormalization(x, s, b, m, v, epsilon=1.0); output y"),
                {"float32[1,2,2]{0,4,-2,10}"}, {"float32[1,2,2]{9,13,21,18}"});
}

TEST_CASE("BatchNormalization in training uses the batch, and updates the running statistics") {
  check_outputs(ir::text(kBatchNormParameters, R"(input x: float32[2,2]
      y, mean, variance = BatchNormalization(x, s, b, m, v, epsilon=0.0, momentum=0.75, training_mode=1)
      output y, mean, variance)"),
                {"float32[2,2]{0,10,4,-2}"},
                {"float32[2,2]{8,19,12,21}", "float32[2]{1.25,2.5}", "float32[2]{3.25,20.25}"});
}

TEST_CASE("an old BatchNormalization may have statistics for each element") {
  check_outputs(R"(opset 7; input x: float32[1,1,2]; const p: float32[1,2] = {1,4}
      y = BatchNormalization(x, p, p, p, p, epsilon=0.0, spatial=0); output y)",
                {"float32[1,1,2]{3,3}"}, {"float32[1,1,2]{3,2}"});
}

TEST_CASE("LayerNormalization gives the same with its kernel as spelled out") {
  check_outputs(R"(input x: float32[2,2]; const s: float32[2] = {2,3}; const b: float32[2] = {1,0}
      a = LayerNormalization(x, s, b, epsilon=0.0); c, mean, factor = LayerNormalization(x, s, b, epsilon=0.0)
      d = LayerNormalization(x, float32[2,1]{2,3}, epsilon=0.0); output a, c, mean, factor, d)",
                {"float32[2,2]{100001,100005,3,2}"},
                {"float32[2,2]{-1,3,3,-3}", "float32[2,2]{-1,3,3,-3}", "float32[2,1]{100003,2.5}",
                 "float32[2,1]{0.5,2}", "float32[2,2]{-2,2,3,-3}"});
}

TEST_CASE("LayerNormalization and RMSNormalization cover all axes from theirs on") {
  check_outputs(R"(input x: float32[2,2]; a = LayerNormalization(x, float32[4]{1,2,3,4}, axis=0, epsilon=0.0)
      b = RMSNormalization(x, float32[2,2]{1,2,3,4}, axis=0, epsilon=0.0); output a, b)",
                {"float32[2,2]{1,7,7,1}"}, {"float32[2,2]{-1,2,3,-4}", "float32[2,2]{0.2,2.8,4.2,0.8}"});
}

TEST_CASE("group and instance normalization take planes, channels-last and float64") {
  const auto check = [](const char* type, const char* source, const char* values) {
    check_outputs(
        ir::text("input p: ", type, source, "; const s: ", type, "[2] = {1,2}; const b: ", type, R"([2] = {0,9}
        g = GroupNormalization(x, s, b, num_groups=1, epsilon=11.0); i = InstanceNormalization(x, s, b, epsilon=0.0)
        output g, i)"),
        {ir::text(type, "[1,2,2]", values)},
        {ir::text(type, "[1,2,2]{-0.75,-0.25,10.5,9.5}"), ir::text(type, "[1,2,2]{-1,1,11,7}")});
  };
  check("float32", "[1,2,2]; x = Identity(p)", "{1,3,7,5}");
  check("float32", "[1,2,2]; x = Transpose(p, perm=[0,2,1])", "{1,7,3,5}");
  check("float64", "[1,2,2]; x = Identity(p)", "{1,3,7,5}");
}

TEST_CASE("GroupNormalization at opset 18 has a scale for each group") {
  check_outputs(R"(opset 18; input x: float32[1,4]
      y = GroupNormalization(x, float32[2]{2,3}, float32[2]{0,10}, num_groups=2, epsilon=0.0); output y)",
                {"float32[1,4]{1,2,9,5}"}, {"float32[1,4]{-2,2,13,7}"});
}

TEST_CASE("LpNormalization and MeanVarianceNormalization leave zeros alone") {
  check_outputs(R"(input x: float32[2,2]; a = LpNormalization(x); b = LpNormalization(x, p=1, axis=1)
      c = MeanVarianceNormalization(x, axes=[1]); output a, b, c)",
                {"float32[2,2]{3,-4,0,0}"},
                {"float32[2,2]{0.6,-0.8,0,0}", "float32[2,2]{0.4285714,-0.5714286,0,0}", "float32[2,2]{1,-1,0,0}"});
}

TEST_CASE("LRN of an even size looks further ahead than back") {
  check_outputs("input x: float32[1,3,1,2]; y = LRN(x, size=2, alpha=2.0, beta=0.5, bias=0.0); output y",
                {"float32[1,3,1,2]{3,1,-4,0,3,2}"}, {"float32[1,3,1,2]{0.6,1,-0.8,0,1,1}"});
}

TEST_CASE("parameters that do not fit are refused") {
  const auto check = [](const char* node, const char* words) {
    check_refused(ir::text("input x: float32[1,4,2]; const p: float32[3] = {1}; y = ", node, "; output y"), words);
  };
  check("BatchNormalization(x, p, p, p, p)", "must be [4]");
  check("InstanceNormalization(x, p, p)", "must be [4]");
  check("GroupNormalization(x, p, p, num_groups=3)", "3 groups");
  check("GroupNormalization(x, p, p, num_groups=0)", "num_groups");
  check("LayerNormalization(x, p)", "[3]");
  check("LpNormalization(x, p=3)", "p must be 1 or 2");
  check("LRN(x, size=0)", "size must be positive");
}

TEST_CASE("a stash_type of float64 holds squares that float32 does not") {
  const Literals inputs{"float32[1,1,2]{-1e30,1e30}", "float32[1]{2}", "float32[1]{1}"};
  for (const char* call :
       {"LayerNormalization(a, b, c, stash_type=11)", "GroupNormalization(a, b, c, num_groups=1, stash_type=11)"}) {
    check_node(call, inputs, {"float32[1,1,2]{-1,3}"}, kTolerance);
  }
}

TEST_CASE("MeanVarianceNormalization adds its epsilon to the deviation") {
  check_node("MeanVarianceNormalization(a, axes=[0], epsilon=2.0)", {"float32[2]{1,5}"}, {"float32[2]{-0.5,0.5}"},
             kTolerance);
}

}  // namespace
}  // namespace minirt::test
