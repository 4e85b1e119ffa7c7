// Quantized models run wholly on the device.
#include "spied_gpu.h"

namespace minirt::test {
namespace {

void check_exact_on_device(std::string_view graph, Precision precision = Precision::Float32) {
  INFO(std::string(graph));
  const Tensors inputs = random_inputs(load(graph, reference_options()));
  CHECK(difference(run(load(graph, on_gpu(precision)), inputs).front(), expected_output(graph, inputs), 0) == "");
}

TEST_CASE_FIXTURE(SpiedGpu, "QuantizeLinear and DequantizeLinear of every type, by tensor, axis and block") {
  for (const char* dtype : {"uint8", "int8", "uint16", "int16"}) {
    for (const std::string& coding :
         {ir::text("float32[]{0.003}, ", dtype, "[]{100}"),
          ir::text("float32[3]{0.00001,0.01,0.5}, ", dtype, "[3]{0,7,127}"),
          ir::text("float32[2,3,3] random(0.001, 0.1), ", dtype, "[2,3,3]{9}, axis=2, block_size=2")}) {
      const std::string graph = ir::text("input x: float32[2,3,5]; q = QuantizeLinear(x, ", coding,
                                         "); y = DequantizeLinear(q, ", coding, "); output ");
      check_exact_on_device(graph + "q", Precision::Float16);
      check_exact_on_device(graph + "y");
    }
  }
  check_exact_on_device("input x: int32[7]; y = DequantizeLinear(x, float32[]{0.3}); output y");
}

// With scales that are powers of two, float32 arithmetic is exact.
TEST_CASE_FIXTURE(SpiedGpu, "a quantized network") {
  check_exact_on_device(R"(
    input x: float32[1,3,8,8]; const s: float32[] = {0.015625}; const z: uint8[] = {120}
    xq = QuantizeLinear(x, s, z); a = DequantizeLinear(xq, s, z)
    w = DequantizeLinear(int8[3,3,3,3] random(-128, 127), float32[3]{0.00390625}, axis=0)
    bias = DequantizeLinear(int32[3] random(-9000, 9000), float32[]{0.00006103515625})
    c = Conv(a, w, bias, pads=[1,1,1,1]); cq = QuantizeLinear(c, s, z); b = DequantizeLinear(cq, s, z)
    sum = Add(a, b); sq = QuantizeLinear(sum, s); r = DequantizeLinear(sq, s)
    p = MaxPool(r, kernel_shape=[2,2], strides=[2,2]); pq = QuantizeLinear(p, s)
    f = Flatten(pq); d = DequantizeLinear(f, s)
    m = DequantizeLinear(int8[48,5] random(-128, 127), s)
    y = MatMul(d, m)
    output y)");
}

}  // namespace
}  // namespace minirt::test
