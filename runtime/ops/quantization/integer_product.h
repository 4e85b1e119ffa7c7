// What the convolutions and the matrix products of 8-bit tensors share.
#pragma once

#include <cstdint>
#include <optional>

#include "ops/nn/fusion.h"
#include "ops/quantization/coding.h"

namespace minirt::runtime {

/// Where an operator has its inputs. The results are bytes if it is given a scale for them, else floats if it is
/// given any other scale, and else int32 sums.
struct ProductSignature {
  QuantizedInput a;
  QuantizedInput b;
  QuantizedInput y;
  /// An int32 bias adds to the sums. In a fused node it may instead be a float, which adds to the real results.
  int bias = kAbsent;
  /// A fused node has an Epilogue without a residual. For bytes, that is at most a Relu or a Clip.
  Form form = Form::Standard;
};

/// ConvInteger and MatMulInteger.
inline constexpr ProductSignature kIntegerSignature{{0, kAbsent, 2}, {1, kAbsent, 3}};
/// QLinearConv and QLinearMatMul.
inline constexpr ProductSignature kLinearSignature{{0, 1, 2}, {3, 4, 5}, {kAbsent, 6, 7}, 8};
/// The same for the private operators. Their inputs start with the factors, and the rest are optional.
inline constexpr ProductSignature kFusedSignature{{0, 2, 3}, {1, 4, 5}, {kAbsent, 6, 7}, 8, Form::Fused};

/// An IntegerProductProblem without what the signature tells.
struct IntegerProducts {
  /// Without the epilogue, the kind of result, and what the weights' type and zero points decide.
  kernels::IntegerProductParams params;
  bool is_conv = true;
  Operand a;
  Operand b;
  Operand y;
  /// Multiplies the real results.
  float alpha = 1;
};

class IntegerProductOperator : public Operator {
 public:
  IntegerProductOperator(const NodeSpec& spec, const ProductSignature& signature);

  void infer_types(InferContext& node) const final;

 protected:
  const ProductSignature& inputs() const { return signature_; }
  kernels::IntegerResult result(const TypeContext& node) const;

  /// All but the layouts of the factors and the output.
  void arrange_constants(LayoutContext& node) const;
  void emit_products(PrepareContext& node, IntegerProducts products) const;

 private:
  ProductSignature signature_;
  kernels::Epilogue epilogue_;
  /// Its byte, if that is fixed and the same for all output channels.
  std::optional<std::uint8_t> weight_zero_point_;
};

}  // namespace minirt::runtime
