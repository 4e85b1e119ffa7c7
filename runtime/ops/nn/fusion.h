// What the fused forms of the convolutions and matrix products add to the standard operators.
#pragma once

#include <cstdint>

#include "core/contexts.h"
#include "params/elementwise.h"

namespace minirt::runtime {

enum class Form : std::uint8_t { Standard, Fused };

/// Both forms take two factors and an optional bias. A fused one also takes a residual.
inline constexpr int kBiasInput = 2;
inline constexpr int kResidualInput = 3;

/// The attributes "activation_*" and "after_residual_*" of a fused node. A standard node has an empty epilogue.
kernels::Epilogue read_epilogue(const Attributes& attributes, Form form);

/// `product` broadcast with the input, if the node has it.
Shape broadcast_with_input(const TypeContext& node, int input, const Shape& product);

/// Applies a function inside an expansion. The identity adds nothing.
Term apply_unary(Expansion& node, const kernels::Unary& function, Term x);

/// The shares of a softmax, with 0 wherever `bias` is -infinity: also in a row that is NaN because all of it is.
Term without_masked(Expansion& node, Term shares, Term bias);

/// Spells out what follows the bias, for operands that do not fit a kernel, and sets the node's output.
void finish_unfused(Expansion& node, Term biased, const kernels::Epilogue& epilogue);

}  // namespace minirt::runtime
