// What each UnaryOp and BinaryOp means, one element at a time.
//
// Nothing here is inline, so that the SIMD kernels may call it.
#pragma once

#include "params/elementwise.h"

namespace minirt::kernels::reference {

double unary(const Unary& function, double x);
double binary(BinaryOp op, double a, double b);

/// Computed in double, and rounded once.
float unary(const Unary& function, float x);
float binary(BinaryOp op, float a, float b);

/// For a Requant: alpha / 2^beta, by which any float is multiplied exactly.
double requant_factor(const Unary& function);

}  // namespace minirt::kernels::reference
