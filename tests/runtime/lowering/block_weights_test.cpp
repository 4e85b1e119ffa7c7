// Quantized weights of a few bits stay packed, however the model spells them.
#include <doctest/doctest.h>

#include "lowered.h"

namespace minirt::test {
namespace {

void check_packed(const std::string& body, std::string_view op_types_left, bool for_cpu = true) {
  const std::string graph = "opset 1 com.microsoft; input x: float32[3,136]; " + body + "; output y";
  INFO(graph);
  CHECK(op_types(*lowered(graph, {.for_cpu = for_cpu}).graph) == op_types_left);
  check_against_reference(graph, 1e-4);
}

TEST_CASE("a product takes dequantized blocks as they are, with a short last block") {
  for (const char* codes :
       {"int4[136,131] random(-8, 7)", "uint2[136,131] random(0, 3)", "int8[136,131] random(-128, 127)"}) {
    check_packed(
        ir::text("w = DequantizeLinear(", codes, ", float32[5,131] random, axis=0, block_size=32); y = MatMul(x, w)"),
        "BlockMatMul");
  }
  check_packed(
      R"(w = DequantizeLinear(uint4[131,136] random(0, 15), float32[131,9] random, uint4[131,9] random(0, 15), block_size=16)
      y = Gemm(x, w, float32[131] random, transB=1))",
      "BlockMatMul");
}

TEST_CASE("one scale for each column, or for all, is one long block") {
  check_packed(
      R"(w = DequantizeLinear(int4[131,136] random(-8, 7), float32[131] random, int4[131] random(-8, 7), axis=0)
      t = Transpose(w); y = MatMul(x, t))",
      "BlockMatMul");
  check_packed("w = DequantizeLinear(int4[136,131] random(-8, 7), float32[]{0.5}); y = MatMul(x, w)", "BlockMatMul");
  const std::string bytes =
      "w = DequantizeLinear(int8[136,131] random(-128, 127), float32[131] random); y = MatMul(x, w)";
  check_packed(bytes, "BlockMatMul", false);
  check_packed(bytes, "MatMul", true);
}

TEST_CASE("blocks across the columns, and blocks of an odd length, are widened") {
  check_packed(
      "w = DequantizeLinear(int4[136,128] random(-8, 7), float32[136,4] random, block_size=32); y = MatMul(x, w)",
      "MatMul");
  check_packed(
      "w = DequantizeLinear(int4[136,128] random(-8, 7), float32[17,128] random, axis=0, block_size=8); y = MatMul(x, "
      "w)",
      "MatMul");
}

TEST_CASE("packed weights count as trained, so the norms between them are recognized") {
  check_packed(
      R"(m = com.microsoft.MatMulNBits(x, uint8[8,5,16] random(0, 255), float32[40] random(0.1, 1), K=136, N=8, block_size=32)
      p = Mul(m, m); mean = ReduceMean(p, int64[1]{-1}); e = Add(mean, float32[]{1e-5}); r = Sqrt(e); d = Div(m, r)
      n = Mul(d, float32[8] random); y = Sqrt(n))",
      "MatMulNBits RMSNormalization Sqrt");
}

TEST_CASE("a table of 4 bits is packed, unless its rows end within a byte") {
  const auto gather = [](std::string_view tables) {
    return ir::text("m = ArgMax(x); y = com.microsoft.GatherBlockQuantized(", tables, ", block_size=64)");
  };
  check_packed(gather("int4[130,128] random(-8, 7), m, float32[130,2] random"), "ArgMax BlockGather");
  check_packed(gather("uint4[130,130] random(0, 15), m, float32[130,3] random, uint4[130,3] random(0, 15)"),
               "ArgMax BlockGather");
  check_packed(gather("int4[130,129] random(-8, 7), m, float32[130,3] random"), "ArgMax GatherBlockQuantized");
}

TEST_CASE("a table is left as it is for a custom operator") {
  struct OwnGather final : runtime::CustomOperators {
    bool has(std::string_view /*domain*/, std::string_view name, int /*opset*/) const override {
      return name == "GatherBlockQuantized";
    }
    std::unique_ptr<runtime::Operator> create(std::string_view domain, const runtime::NodeSpec& spec) const override {
      return runtime::Registry::find(domain, spec.op_type, spec.opset)->create(spec);
    }
  };
  ir::Model model = parse_model(R"(opset 1 com.microsoft; input i: int64[3]
    y = com.microsoft.GatherBlockQuantized(int4[130,128] random(-8, 7), i, float32[130,2] random, block_size=64)
    output y)");
  const runtime::RegistrySemantics semantics{runtime::Registry(std::make_shared<OwnGather>())};
  passes::infer_types(*model.graph, semantics);
  runtime::lower(model, semantics, {});
  CHECK(op_types(*model.graph) == "GatherBlockQuantized");
}

}  // namespace
}  // namespace minirt::test
