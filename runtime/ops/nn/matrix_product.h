// NumPy's rules for matrix products, as the floating-point and the quantized operators share them.
#pragma once

#include "backends/backend.h"

namespace minirt::runtime {

/// The shape of a @ b: a 1-d operand is a row on the left and a column on the right, and batch axes broadcast.
Shape matmul_shape(const Shape& a, const Shape& b);

/// Turns operands as matmul_shape() takes them, and a residual that broadcasts to `y`, into matrices with the same
/// batch axes. Where all share one `b`, and the strides allow it, the batch becomes more rows.
void align_operands(MatMulProblem& problem);

/// y = a b for aligned operands of the types that kernels::reference::plain_matmul() takes.
void emit_plain_matmul(PrepareContext& plan, const MatMulProblem& problem);

}  // namespace minirt::runtime
