// What the operators on 8-bit tensors share: their kernels, and the scale and zero point that go with a tensor.
#pragma once

#include <cstdint>

#include "ops/operator.h"
#include "params/integer_kernels.h"

namespace minirt::runtime {

inline constexpr ir::DTypeSet kByteTypes{DType::Int8, DType::UInt8};

/// In the place of an input's index, where an operator has no such input.
inline constexpr int kAbsent = -1;

/// Where a node has a tensor, and the scale and the zero point that go with it.
struct QuantizedInput {
  int values = kAbsent;
  int scale = kAbsent;
  int zero_point = kAbsent;
};

inline bool is_present(const TypeContext& node, int input) { return input != kAbsent && node.has_input(input); }

/// Whether the input is absent, or may have a single element.
bool is_single(const TypeContext& node, int input);

/// Checks that the scale is a float, and that the zero point is of type `dtype`.
void require_coding_types(const TypeContext& node, const QuantizedInput& tensor, DType dtype);
/// Checks that both are single numbers.
void require_single_coding(const TypeContext& node, const QuantizedInput& tensor);

/// Has the scale stored as Coding reads it.
void arrange_coding(LayoutContext& node, const QuantizedInput& tensor);

/// The fastest for the node's back end.
const kernels::IntegerKernels& integer_kernels_for(const PrepareContext& node);
/// The same for elementwise work, whose first `inputs` inputs may be scattered along the rows of `loops`.
const kernels::IntegerKernels& integer_kernels_for(const PrepareContext& node, const kernels::LoopNest& loops,
                                                   int inputs);

constexpr std::uint8_t flip_of(DType dtype) { return dtype == DType::Int8 ? kernels::kByteSign : 0; }

/// A tensor's scale and zero point, which a kernel reads as it runs. Absent ones are 1 and 0.
class Coding {
 public:
  /// `dtype` is the tensor's.
  Coding(const PrepareContext& node, const QuantizedInput& tensor, DType dtype);

  /// Where there is a single one, it serves every index.
  float scale(const RunContext& run, int64_t index = 0) const;
  kernels::ByteCoding bytes(const RunContext& run, int64_t index = 0) const;

  /// For real results that are already divided by the scale. `clamp` is the identity, a Relu or a Clip of the results
  /// before that division.
  kernels::ByteTarget target(const RunContext& run, const kernels::Unary& clamp = {}) const;

  bool is_constant() const { return (!scale_ || scale_.constant) && (!zero_point_ || zero_point_.constant); }

 private:
  Operand scale_;
  Operand zero_point_;
  bool has_one_scale_;
  bool has_one_zero_point_;
  std::uint8_t flip_;
};

inline std::uint8_t* byte_data(const RunContext& run, const Operand& operand) {
  return reinterpret_cast<std::uint8_t*>(run.bytes(operand));
}

/// The 256 values of an 8-bit type, in the order of their bytes.
Tensor every_byte(DType dtype);

// Rows for the registry.
constexpr OperatorEntry microsoft_on_bytes(std::string_view name, Interval inputs, OperatorFactory create) {
  return {name, {1}, inputs, {1, 1}, kByteTypes, Kernels::Simd, create, kMicrosoftDomain};
}
constexpr OperatorEntry private_on_bytes(std::string_view name, Interval inputs, OperatorFactory create) {
  return {name, {}, inputs, {1, 1}, kByteTypes, Kernels::Simd, create, kPrivateDomain};
}

// For expansions.
Term dequantized(Expansion& node, Term values, const QuantizedInput& coding);
Term quantized(Expansion& node, Term real, const QuantizedInput& coding, DType dtype);

}  // namespace minirt::runtime
