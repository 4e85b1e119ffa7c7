// Large weights of 16 and 8 bits stay narrow where a kernel can widen them, and give the results of widening first.
#include <doctest/doctest.h>

#include "lowered.h"

namespace minirt::test {
namespace {

constexpr std::string_view kNarrowValues = R"(
  input x: float32[3,130]
  const halves: float16[130,150] = random; const turned: bfloat16[150,130] = random
  const q: int8[130,150] = random(-128, 127); const u: uint8[150,130] = random(0, 255)
  const s: float32[150] = random(-0.02, 0.02); const z: uint8[150] = random(0, 255)
)";

/// The types of the large constants that are still read.
std::string large_constants(const std::string& graph, bool narrow_weights = true) {
  const ir::Model model = lowered(graph, {.for_cpu = true, .narrow_weights = narrow_weights});
  std::string all;
  for (const ir::Value& value : model.graph->values()) {
    if (value.constant() == nullptr || value.constant()->size() < 10'000 || value.uses().empty()) continue;
    all += ir::text(all.empty() ? "" : " ", value.type.dtype);
  }
  return all;
}

void check_held_as(std::string_view body, std::string_view types, double tolerance = kTolerance) {
  const std::string graph = ir::text(kNarrowValues, body, "; output y");
  INFO(graph);
  CHECK(large_constants(graph) == types);
  check_against_reference(graph, tolerance);
}

bool runs_narrow(std::string_view body, const ModelOptions& options = {}) {
  return planned_kernels(ir::text(kNarrowValues, body, "; output y"), options).find("narrow") != std::string::npos;
}

TEST_CASE("products take narrow weights through a Cast, a DequantizeLinear and a Transpose") {
  check_held_as("w = Cast(halves, to=1); m = MatMul(x, w); a = Add(m, s); y = Relu(a)", "float16");
  check_held_as("c = Cast(turned, to=1); w = Transpose(c); y = MatMul(x, w)", "bfloat16");
  check_held_as("w = DequantizeLinear(q, float32[]{0.01}, int8[]{-7}); y = MatMul(x, w)", "int8");
  check_held_as("w = DequantizeLinear(u, s, z, axis=0); y = Gemm(x, w, s, transB=1, alpha=0.3, beta=2.0)", "uint8");
  check_held_as("d = DequantizeLinear(u, s, z, axis=0); w = Transpose(d); y = MatMul(x, w)", "uint8");
  check_held_as("d = DequantizeLinear(q, s); w = Transpose(d); y = Gemm(x, w, transB=1)", "int8");
  check_held_as("const b: int8[2,130,150] = random(-9, 9); w = DequantizeLinear(b, s, axis=-1); y = MatMul(x, w)",
                "int8");
  check_held_as("input h: float16[130]; y = MatMul(h, halves)", "float16", 2e-3);
  check_held_as("input h: float16[3,130]; w = DequantizeLinear(q, float16[]{0.013}); y = MatMul(h, w)", "int8", 2e-3);
}

TEST_CASE("a narrow product falls apart like any other, and codes may be shared under other scales") {
  check_held_as(
      "input r: float32[3,1]; d = DequantizeLinear(u, s, z, axis=0); w = Transpose(d); m = MatMul(x, w);"
      "y = Add(m, r)",
      "uint8");
  check_held_as(
      "v = DequantizeLinear(q, s); w = DequantizeLinear(q, float32[]{0.01}); a = MatMul(x, v);"
      "b = MatMul(x, w); y = Sub(a, b)",
      "int8");
}

TEST_CASE("large convolutions take narrow weights, and widen them for the methods that need floats") {
  const auto conv = [](std::string_view image, std::string_view weight, int channels) {
    return ir::text("input i: float32", image, "; const k: int8", weight, " = random(-128, 127); const t: float32[",
                    channels, "] = random(0.001, 0.01); w = DequantizeLinear(k, t, axis=0); y = Conv(i, w)");
  };
  check_held_as(conv("[1,270,2,3]", "[250,270,1,1]", 250), "int8");
  check_held_as(conv("[1,90,14,14]", "[85,90,3,3]", 85), "int8");
  check_held_as(conv("[1,22000,2]", "[3,22000,1]", 3), "int8");
  check_held_as(conv("[1,130,2]", "[150,130,1]", 150), "float32");
}

TEST_CASE("a table is widened after the Gather") {
  const auto gather = [](std::string_view table) {
    return ir::text(table, "; n = Reshape(x, int64[3]{3,2,65}); i = ArgMax(n, axis=2, keepdims=0); y = Gather(t, i)");
  };
  check_held_as(gather("t = Cast(halves, to=1)"), "float16", 0);
  check_held_as(gather("t = Identity(halves)"), "float16", 0);
  check_held_as(gather("t = DequantizeLinear(u, s, z, axis=0)"), "uint8", 0);
  check_held_as(gather("t = DequantizeLinear(q, s, axis=1)"), "int8", 0);
}

TEST_CASE("weights that no kernel can widen as it goes become floats") {
  check_held_as("const d: float32[130] = random; w = DequantizeLinear(q, d, axis=0); y = MatMul(x, w)", "float32");
  check_held_as("const b: float32[5,150] = random; w = DequantizeLinear(q, b, axis=0, block_size=26); y = MatMul(x, w)",
                "float32");
  check_held_as("const h: int16[130,150] = random(-999, 999); w = DequantizeLinear(h, s); y = MatMul(x, w)", "float32");
  check_held_as("w = Cast(halves, to=1); input r: float32[150,2]; y = MatMul(w, r)", "float32");
  check_held_as("t = DequantizeLinear(q, s); i = ArgMax(x, axis=1); y = Gather(t, i, axis=1)", "float32");
  for (const char* weight : {"w = Cast(halves, to=1)", "w = DequantizeLinear(q, s)"}) {
    CHECK(large_constants(ir::text(kNarrowValues, weight, "; y = MatMul(x, w); output y"), false) == "float32");
  }
}

TEST_CASE("the optimizer leaves the Cast of a weight to lowering, unless it can then fold a normalization") {
  constexpr std::string_view kProduct = "w = Cast(halves, to=1); y = MatMul(x, w)";
  CHECK(runs_narrow(kProduct));
  CHECK_FALSE(runs_narrow(kProduct, {.isa = "reference"}));
  CHECK_FALSE(runs_narrow(kProduct, {.skipped_passes = {"keep_weights_narrow"}}));
  CHECK_FALSE(runs_narrow("const few: float16[130,20] = random; w = Cast(few, to=1); y = MatMul(x, w)"));
  const std::string conv =
      "input i: float32[1,500,2]; const k: float16[150,500,1] = random; w = Cast(k, to=1); c = Conv(i, w);";
  CHECK(runs_narrow(conv + "y = Relu(c)"));
  CHECK_FALSE(runs_narrow(conv + "y = BatchNormalization(c, s, s, s, float32[150]{2})"));
}

}  // namespace
}  // namespace minirt::test
