// Quantized models become integer operators where they match, stay in float where they do not, and keep their results.
//
// Scales are powers of two, so that the float arithmetic of the unoptimized model is exact too, ties included.
#include <doctest/doctest.h>

#include "lowered.h"

namespace minirt::test {
namespace {

/// `a` and `b` are dequantized images, from uint8 and from int8.
constexpr std::string_view kQuantizedValues = R"(
  input x: float32[2,6,5,7]
  input z: float32[2,6,5,7]
  const s: float32[] = {0.0078125}; const t: float32[] = {0.03125}
  const zu: uint8[] = {121}; const zi: int8[] = {-9}
  xq = QuantizeLinear(x, s, zu); a = DequantizeLinear(xq, s, zu)
  zq = QuantizeLinear(z, t, zi); b = DequantizeLinear(zq, t, zi)
  const wq: int8[3,6,3,3] = random(-128, 127)
  const ws: float32[3] = {0.00390625, 0.001953125, 0.00390625}
  w = DequantizeLinear(wq, ws, int8[3]{0,5,-3}, axis=0)
  bias = DequantizeLinear(int32[3]{900,-4000,17}, float32[]{0.0009765625})
  const mq: uint8[7,3] = random(0, 255)
  m = DequantizeLinear(mq, ws, uint8[3]{128,0,200}, axis=1)
)";

constexpr std::string_view kRequantized = "; y = QuantizeLinear(r, t, zu)";

/// What lowering leaves that `y` depends on, but for the quantization of the inputs.
std::string operations_for_y(const std::string& graph, const runtime::LoweringOptions& options) {
  ir::Model model = parse_model(graph);
  const runtime::RegistrySemantics semantics;
  passes::simplify(model, semantics, {.passes = {"eliminate_deadend"}, .purpose = passes::Purpose::Run});
  runtime::lower(model, semantics, options);
  std::string all;
  for (const ir::Node& node : model.graph->nodes()) {
    if (node.output()->name == "xq" || node.output()->name == "zq") continue;
    all += ir::text(all.empty() ? "" : " ", node.attributes.get_string(runtime::kOperationAttribute, node.op_type));
  }
  return all;
}

void check_quantized(std::string_view body, std::string_view expected, std::string_view ending = kRequantized) {
  const std::string graph = ir::text(kQuantizedValues, body, ending, "; output y");
  INFO(graph);
  CHECK(operations_for_y(graph, {.for_cpu = true}) == expected);
  check_against_reference(graph, 1e-6);
}

TEST_CASE("products of dequantized tensors run in integers") {
  check_quantized("r = Conv(a, w, bias, pads=[1,0,1,2], strides=[2,1])", "QuantizedConv");
  check_quantized("c = Conv(b, w); r = Relu(c)", "QuantizedConv+Relu");
  check_quantized("c = Conv(a, w, float32[3]{0.5,-1,2}); r = Clip(c, float32[]{-0.5}, float32[]{1.25})",
                  "QuantizedConv+Clip");
  check_quantized("d = DequantizeLinear(int8[6,1,3,3] random(-128, 127), s); r = Conv(a, d, group=6, pads=[1,1,1,1])",
                  "QuantizedConv");
  check_quantized("p = MatMul(a, m); r = Add(p, bias)", "QuantizedMatMul+Add");
  check_quantized("k = Transpose(b, perm=[0,1,3,2]); r = MatMul(a, k)", "Transpose QuantizedMatMul");
  check_quantized("f = Reshape(a, int64[2]{-1,7}); k = Transpose(m); r = Gemm(f, k, bias, transB=1, alpha=0.5)",
                  "Reshape QuantizedGemm");
  check_quantized("q = QuantizeLinear(float32[3,6,1,1] random, s, zi); d = DequantizeLinear(q, s, zi); r = Conv(a, d)",
                  "QuantizedConv");
}

TEST_CASE("a constant of one element may have any rank that broadcasts") {
  for (const char* shape : {"[]", "[1]", "[1,1,1]", "[1,1,1,1]"}) {
    for (const char* op_type : {"PRelu", "Mul", "Max"}) {
      check_quantized(ir::text("r = ", op_type, "(a, float32", shape, "{0.25})"), ir::text("LookUp+", op_type));
    }
  }
  for (const char* move : {"Tanh(a)", "Reshape(a, int64[1]{-1})", "Pad(a, int64[2]{1,1}, _, int64[1]{2})", "Add(a, a)",
                           "MaxPool(a, kernel_shape=[1,2])", "GlobalAveragePool(a)", "Concat(a, x, axis=0)",
                           "PRelu(float32[1,1,1,1]{-2}, one)", "Gather(flat, int64[]{3})"}) {
    check_against_reference(
        ir::text(R"(input x: float32[1,1,3,4]; const s: float32[1] = {0.0078125}; const z: uint8[1] = {9}
        q = QuantizeLinear(x, s, z); a = DequantizeLinear(q, s, z); flat = Reshape(a, int64[1]{-1})
        m = ReduceMax(q); one = DequantizeLinear(m, s, z); r = )",
                 move, "; y = QuantizeLinear(r, s, z); output y"));
  }
}

TEST_CASE("an integer product may give floats") {
  check_quantized("c = Conv(a, w, bias); y = LeakyRelu(c, alpha=0.25)", "QuantizedConv+LeakyRelu", "");
  check_quantized("c = Conv(a, w); r = LeakyRelu(c, alpha=0.25)", "QuantizedConv+LeakyRelu QuantizeLinear");
  check_quantized("c = Conv(a, w); q = QuantizeLinear(c, t); d = DequantizeLinear(q, t); y = Add(c, d)",
                  "QuantizedConv QuantizeLinear DequantizeLinear Add", "");
  check_quantized("c = Conv(a, w); r = Add(c, float32[5]{1,2,3,4,5})", "QuantizedConv Add QuantizeLinear");
}

TEST_CASE("products that do not match run in float") {
  check_quantized("r = Conv(a, float32[3,6,1,1]{0.25})", "DequantizeLinear Conv QuantizeLinear");
  check_quantized("d = DequantizeLinear(mq, float32[7]{0.5,1,2,1,1,1,0.25}, axis=0); r = MatMul(a, d)",
                  "DequantizeLinear MatMul QuantizeLinear");
  check_quantized("d = DequantizeLinear(xq, float32[6]{0.125}); r = Conv(d, w)",
                  "DequantizeLinear Conv QuantizeLinear");
  check_quantized("d = DequantizeLinear(xq, float32[]{-0.0078125}, zu); r = Conv(d, w)",
                  "DequantizeLinear Conv QuantizeLinear");
  check_quantized("f = Reshape(a, int64[2]{-1,7}); r = Gemm(f, m, bias, beta=2.0)",
                  "Reshape DequantizeLinear Gemm QuantizeLinear");
  CHECK(operations_for_y(ir::text(kQuantizedValues, "r = Conv(a, w)", kRequantized, "; output y"),
                         {.skipped_steps = {"use_integer_kernels"}}) == "DequantizeLinear Conv QuantizeLinear");
}

TEST_CASE("a product of an open number of terms does not wrap") {
  check_outputs(R"(input n: int64[1]; v = Expand(uint8[1]{255}, n); c = Unsqueeze(v, int64[1]{1}); r = Transpose(c)
                   a = DequantizeLinear(r, float32[]{1}); b = DequantizeLinear(c, float32[]{1}, uint8[]{127})
                   y = MatMul(a, b); output y)",
                {"int64[1]{70000}"}, {"float32[1,1]{2284800000}"});
}

TEST_CASE("weights that run in float are dequantized once, with what follows from them alone") {
  check_quantized("n = Neg(m); k = Abs(n); y = MatMul(x, k)", "MatMul", "");
  check_quantized("k = Neg(float32[7,3] random); y = MatMul(x, k)", "Neg MatMul", "");
}

TEST_CASE("sums that could leave 32 bits stay in float") {
  check_outputs(R"(input x: uint8[1,70000]; const s: float32[] = {1}
      a = DequantizeLinear(x, s); b = DequantizeLinear(int8[70000,1]{-128}, s); y = MatMul(a, b); output y)",
                {"uint8[1,70000]{255}"}, {"float32[1,1]{-2284800000}"}, 2e-3);
}

TEST_CASE("a norm between float16 scales is recognized in an opset that lacks it") {
  constexpr std::string_view kGraph = R"(opset 21; input q: uint8[1,2]; d = DequantizeLinear(q, float16[]{0.125})
    p = Pow(d, float16[]{2}); v = ReduceMean(p, int64[1]{-1}); e = Add(v, float16[]{0.01}); r = Sqrt(e); n = Div(d, r)
    g = Mul(n, float16[2]{0.01,-0.01}); y = QuantizeLinear(g, float16[]{0.001}, int8[]{0}); output y)";
  CHECK(operations(lowered(kGraph)) == "DequantizeLinear RMSNormalization QuantizeLinear");
  check_outputs(kGraph, {"uint8[1,2]{3,4}"}, {"int8[1,2]{8,-11}"});
}

TEST_CASE("dynamically quantized products take in their scale, bias and activation") {
  const std::string conv = "q, qs, qz = DynamicQuantizeLinear(x); i = ConvInteger(q, wq, qz); f = Cast(i, to=1); ";
  check_quantized(conv + "p = Mul(f, qs); c = Add(p, float32[3,1,1] random); y = Relu(c)",
                  "DynamicQuantizeLinear QuantizedConv+Add+Relu", "");
  check_quantized(conv + "y = Mul(f, float32[5] random)", "DynamicQuantizeLinear ConvInteger Cast Mul", "");
  check_quantized("i = MatMulInteger(xq, mq, zu, uint8[3]{7,8,9}); f = Cast(i, to=1); y = Mul(ws, f)",
                  "QuantizedMatMul", "");
}

TEST_CASE("a Requant is part of the epilogue") {
  const std::string requant = "y = Requant(r, scale=23.0, shift=2)";
  check_quantized("r = ConvInteger(xq, wq); " + requant, "QuantizedConv+Requant", "");
  check_quantized("c = Conv(a, w); r = Relu(c); " + requant, "QuantizedConv+Relu+Requant", "");
  check_quantized("c = Conv(a, float32[3,6,3,3]{0.25}); r = Relu(c); " + requant, "DequantizeLinear Conv+Relu+Requant",
                  "");
  check_quantized("r = MatMul(a, float32[7,2]{0.25}); " + requant, "DequantizeLinear MatMul+Requant", "");
  check_quantized("c = MatMul(a, float32[7,7]{0.25}); r = Relu(c); q = Requant(r, scale=23.0, shift=2); y = Add(q, x)",
                  "DequantizeLinear MatMul+Relu+Requant Add", "");
}

TEST_CASE("a Requant of half floats gives float32, whatever precedes it") {
  for (const char* dtype : {"float16", "bfloat16"}) {
    for (const std::string& before :
         {ir::text("r = Conv(x, ", dtype, "[1,1,1,1]{3})"), ir::text("r = MatMul(x, ", dtype, "[1,1]{3})"),
          std::string("d = Add(x, x); r = Add(d, x)")}) {
      check_outputs(
          ir::text("input x: ", dtype, "[1,1,8192,1]; ", before, "; y = Requant(r, scale=4001.0, shift=1); output y"),
          {ir::text(dtype, "[1,1,8192,1]{1}")}, {"float32[1,1,8192,1]{6001}"});
    }
  }
}

TEST_CASE("arithmetic stays in 8 bits") {
  check_quantized("r = Add(a, b)", "QuantizedAdd");
  check_quantized("c = Sub(b, a); r = Relu(c)", "QuantizedSub+Relu");
  check_quantized("g = DequantizeLinear(int8[6,1,1] random(-128, 127), t); r = Mul(a, g)", "QuantizedMul");
  check_quantized("r = Add(a, z)", "DequantizeLinear Add QuantizeLinear");
}

TEST_CASE("a function of one 8-bit tensor becomes a table or a clamp") {
  check_quantized("r = Tanh(b)", "LookUp+Tanh");
  check_quantized("r = Mul(a, a)", "LookUp+Mul");
  check_quantized("g = Sigmoid(b); gq = QuantizeLinear(g, s); d = DequantizeLinear(gq, s); r = Mul(b, d)",
                  "LookUp+Mul");
  check_quantized("y = QuantizeLinear(a, t, zi)", "LookUp", "");
  check_quantized("c = Conv(a, w); q = QuantizeLinear(c, t, zu); d = DequantizeLinear(q, t, zu); r = Relu(d)",
                  "QuantizedConv+Relu");
  check_quantized("r = Add(a, float32[1,1,1,1,1]{1})", "DequantizeLinear Add QuantizeLinear");
  check_quantized("r = PRelu(a, float32[7] random)", "DequantizeLinear PRelu QuantizeLinear");
}

TEST_CASE("pools and Resize stay in 8 bits") {
  const std::string_view alike = "; y = QuantizeLinear(r, t, zi)";
  check_quantized("r = MaxPool(b, kernel_shape=[3,2], pads=[1,1,1,0], strides=[2,2], ceil_mode=1)", "QuantizedMaxPool",
                  alike);
  check_quantized("r = AveragePool(a, kernel_shape=[2,2], pads=[1,1,1,1])", "QuantizedAveragePool");
  check_quantized("r = AveragePool(b, kernel_shape=[3,3], pads=[1,1,1,1], count_include_pad=1)",
                  "QuantizedAveragePool");
  check_quantized("r = GlobalAveragePool(b)", "QuantizedGlobalAveragePool");
  check_quantized("r = Resize(b, _, float32[4]{1,1,2,0.5})", "QuantizedResize", alike);
  check_quantized(R"(r = Resize(a, _, float32[4]{1,1,2,2}, mode="linear"))", "QuantizedResize");
  check_quantized(R"(r = Resize(a, _, _, int64[4]{2,12,5,7}, mode="linear"))", "QuantizedResize");
  check_quantized("r = Resize(b, _, float32[4]{2,1,1,1})", "QuantizedResize", alike);
}

TEST_CASE("operators that move elements move bytes") {
  check_quantized("p = Transpose(a); r = Flatten(p); y = QuantizeLinear(r, s, zu)", "Transpose Flatten", "");
  check_quantized("p, q = Split(a, axis=1, num_outputs=2); r = Add(p, q)", "Split QuantizedAdd");
  check_quantized("r = Concat(a, b, axis=1); y = QuantizeLinear(r, t, zi)", "LookUp Concat", "");
  check_quantized("y = Pad(a, int64[8]{0,0,1,1,0,0,2,0})", "Pad DequantizeLinear", "");
  check_quantized("y = Pad(a, int64[8]{0,0,1,1,0,0,2,0}, float32[]{0.3})", "DequantizeLinear Pad", "");
  check_quantized("d = DequantizeLinear(xq, float32[6]{1,2,3,4,5,6}); y = Flatten(d)", "DequantizeLinear Flatten", "");
}

}  // namespace
}  // namespace minirt::test
