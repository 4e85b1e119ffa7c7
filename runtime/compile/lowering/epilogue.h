// A convolution or a matrix product, with what has been fused into it so far.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compile/lowering/rules.h"

namespace minirt::runtime::lowering {

/// Stands for a standard node and for its fused form alike:
///   after_residual(activation(product + bias) + residual)
struct Product {
  /// "Conv", "ConvTranspose", "Gemm" or "MatMul".
  std::string op_type;
  std::string name;
  std::string operation;
  ir::Attributes attributes;
  Value* a = nullptr;
  Value* b = nullptr;
  Value* bias = nullptr;
  Value* residual = nullptr;
  kernels::Epilogue epilogue;

  /// `node` may be null.
  static std::optional<Product> of(const Rewriter& graph, const Node* node);

  bool has_activation() const { return epilogue.activation.op != kernels::UnaryOp::Identity; }

  std::string fused_op_type() const { return op_type + "Fused"; }
  std::vector<Value*> fused_inputs() const;
  ir::Attributes fused_attributes() const;
};

/// Whether an epilogue takes the function. Others are rare after a product, and stay steps of their own.
bool suits_epilogue(kernels::UnaryOp op);

}  // namespace minirt::runtime::lowering
