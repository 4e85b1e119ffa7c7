#include "ops/quantization/coding.h"

#include <array>
#include <numeric>

namespace minirt::runtime {
namespace {

/// A scale or a zero point as a scalar.
Term scalar_input(Expansion& node, int input) {
  return is_present(node, input) ? node.reshape(node.input(input), {}) : Term{};
}

Term scale_input(Expansion& node, int input) {
  return is_present(node, input) ? node.cast(scalar_input(node, input), DType::Float32)
                                 : node.scalar(1, DType::Float32);
}

}  // namespace

bool is_single(const TypeContext& node, int input) {
  return !is_present(node, input) || ir::may_equal(ir::element_count(node.shape(input)), 1);
}

void require_coding_types(const TypeContext& node, const QuantizedInput& tensor, DType dtype) {
  if (is_present(node, tensor.scale)) node.require_dtype(tensor.scale, ir::kFloats);
  if (is_present(node, tensor.zero_point)) node.require_dtype(tensor.zero_point, {dtype});
}

void require_single_coding(const TypeContext& node, const QuantizedInput& tensor) {
  for (const int input : {tensor.scale, tensor.zero_point}) {
    if (is_single(node, input)) continue;
    fail(ErrorCode::InvalidModel, "input ", node.input_name(input), " must be a scalar, but is ", node.shape(input));
  }
}

void arrange_coding(LayoutContext& node, const QuantizedInput& tensor) { node.read_as(tensor.scale, DType::Float32); }

CodedOperand coded(const PrepareContext& node, const QuantizedInput& tensor, const Operand& values) {
  return {values, node.input(tensor.scale), node.input(tensor.zero_point)};
}

Tensor every_byte(DType dtype) {
  static constexpr auto kBytes = [] {
    std::array<std::uint8_t, 256> bytes{};
    std::iota(bytes.begin(), bytes.end(), 0);
    return bytes;
  }();
  return Tensor::over(dtype, {256}, kBytes.data());
}

Term dequantized(Expansion& node, Term values, const QuantizedInput& coding) {
  return node.apply("DequantizeLinear",
                    {values, scale_input(node, coding.scale), scalar_input(node, coding.zero_point)});
}

Term quantized(Expansion& node, Term real, const QuantizedInput& coding, DType dtype) {
  return node.apply("QuantizeLinear", {real, scale_input(node, coding.scale), scalar_input(node, coding.zero_point)},
                    {{"output_dtype", static_cast<int>(dtype)}});
}

}  // namespace minirt::runtime
