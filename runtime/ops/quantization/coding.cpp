#include "ops/quantization/coding.h"

#include <algorithm>

#include "backends/backend.h"
#include "reference/integer.h"
#include "simd/dispatch.h"

namespace minirt::runtime {
namespace {

/// A scale or a zero point as a scalar.
Term scalar_input(Expansion& node, int input) {
  return is_present(node, input) ? node.reshape(node.input(input), {}) : Term{};
}

Term scale_input(Expansion& node, int input) {
  return is_present(node, input) ? node.cast(scalar_input(node, input), DType::Float32)
                                 : node.literal(Tensor::scalar(DType::Float32, 1));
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

const kernels::IntegerKernels& integer_kernels_for(const PrepareContext& node) {
  const std::string_view isa = node.backend().instruction_set();
  for (const kernels::IntegerKernels& table : kernels::supported_integer_kernels()) {
    if (!isa.empty() && std::string_view(table.name).starts_with(isa)) return table;
  }
  return kernels::reference::integer_kernels();
}

const kernels::IntegerKernels& integer_kernels_for(const PrepareContext& node, const kernels::LoopNest& loops,
                                                   int inputs) {
  const int inner = loops.depth - 1;
  for (int operand = 0; operand <= inputs && loops.extent[inner] > 1; ++operand) {
    const int64_t step = loops.stride[operand][inner];
    if (step != 0 && step != 1) return kernels::reference::integer_kernels();
  }
  return integer_kernels_for(node);
}

Coding::Coding(const PrepareContext& node, const QuantizedInput& tensor, DType dtype)
    : scale_(node.input(tensor.scale)),
      zero_point_(node.input(tensor.zero_point)),
      has_one_scale_(scale_.size() == 1),
      has_one_zero_point_(zero_point_.size() == 1),
      flip_(flip_of(dtype)) {}

float Coding::scale(const RunContext& run, int64_t index) const {
  return scale_ ? run.data<float>(scale_)[has_one_scale_ ? 0 : index] : 1;
}

kernels::ByteCoding Coding::bytes(const RunContext& run, int64_t index) const {
  const std::uint8_t zero_point = zero_point_ ? byte_data(run, zero_point_)[has_one_zero_point_ ? 0 : index] : 0;
  return {zero_point ^ flip_, flip_};
}

kernels::ByteTarget Coding::target(const RunContext& run, const kernels::Unary& clamp) const {
  kernels::ByteTarget target{bytes(run)};
  const auto code = [&, whole = target](float bound) {
    return kernels::reference::to_byte(bound / scale(run), whole) ^ flip_;
  };
  if (clamp.op == kernels::UnaryOp::Relu) target.low = target.coding.zero_point;
  if (clamp.op == kernels::UnaryOp::Clip) {
    target.high = code(clamp.beta);
    target.low = std::min(code(clamp.alpha), target.high);
  }
  return target;
}

Tensor every_byte(DType dtype) {
  Tensor all(dtype, {256});
  for (int byte = 0; byte < 256; ++byte) all.bytes()[byte] = static_cast<std::byte>(byte);
  return all;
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
