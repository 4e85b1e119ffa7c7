// Functions of one or two floating-point elements, as every family of kernels names them.
//
// The headers in this folder hold plain data only. They are included by files compiled for different instruction
// sets, between which an inline function must never be shared.
#pragma once

#include <cstdint>

namespace minirt::kernels {

/// Those without a remark are the ONNX operators of their names.
enum class UnaryOp : std::uint8_t {
  Identity,
  Relu,
  Clip,             ///< min(max(x, alpha), beta)
  LeakyRelu,        ///< x < 0 ? alpha * x : x
  ThresholdedRelu,  ///< x > alpha ? x : 0
  Affine,           ///< alpha * x + beta
  HardSigmoid,      ///< clip(alpha * x + beta, 0, 1)
  HardSwish,        ///< x * clip(alpha * x + beta, 0, 1)
  Sigmoid,
  Swish,  ///< x * sigmoid(alpha * x); SiLU has alpha = 1
  Tanh,
  Gelu,
  GeluTanh,
  Elu,   ///< beta * (x < 0 ? alpha * (exp(x) - 1) : x), which is also Selu
  Celu,  ///< x < 0 ? alpha * (exp(x / alpha) - 1) : x
  Softplus,
  Softsign,
  Mish,
  Abs,
  Neg,
  Sign,
  Floor,
  Ceil,
  Round,
  Reciprocal,
  Sqrt,
  Exp,
  Log,
  Expm1,
  Log1p,
  Erf,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Asinh,
  Acosh,
  Atanh,
  Requant,  ///< floor(double(x) * alpha / 2^beta), exactly; beta is a whole number
};

struct Unary {
  UnaryOp op = UnaryOp::Identity;
  float alpha = 0;
  float beta = 0;
};

/// Min and Max propagate NaN. PRelu is a < 0 ? a * b : a. Mask is b == -infinity ? 0 : a, even if a is NaN.
enum class BinaryOp : std::uint8_t { Add, Sub, Mul, Div, Min, Max, Pow, PRelu, Mask };

/// What follows a convolution or a matrix product while its tile is still at hand:
///   y = after_residual(activation(product + bias) + residual)
/// The bias and the residual are operands, and either may be absent.
struct Epilogue {
  Unary activation;
  Unary after_residual;
};

}  // namespace minirt::kernels
