// How lowering describes a compound node to its operator.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ir_names.h"
#include "params/elementwise.h"

namespace minirt::runtime {

/// A word of a formula in postfix order.
struct FormulaToken {
  enum class Kind : std::uint8_t {
    /// The node's next input.
    Input,
    /// function(a)
    Unary,
    /// function(a op b)
    Binary,
  };

  Kind kind = Kind::Input;
  kernels::BinaryOp op = kernels::BinaryOp::Add;
  kernels::Unary function;
};

inline constexpr std::size_t kMostFormulaTokens = 32;

std::vector<FormulaToken> read_formula(const Attributes& attributes);
void write_formula(Attributes& attributes, const std::vector<FormulaToken>& tokens);

/// The inputs of a ConvChain are the image, the residual, and then each layer's weight and bias.
inline constexpr int kChainResidual = 1;
constexpr int chain_weight(int layer) { return 2 + (2 * layer); }
constexpr int chain_bias(int layer) { return 3 + (2 * layer); }

/// Each layer has the attributes of a ConvFused.
std::vector<Attributes> read_layers(const Attributes& attributes);
void write_layers(Attributes& attributes, const std::vector<Attributes>& layers);

}  // namespace minirt::runtime
