// UnaryOp and BinaryOp on values in registers.
#pragma once

#include <cmath>

#include "cuda/device/values.cuh"
#include "params/elementwise.h"
#include "simt.cuh"

namespace minirt::kernels::cuda {

// Unlike fminf() and fmaxf(), these three keep NaN.
__device__ inline float smaller(float a, float b) { return b < a || b != b ? b : a; }
__device__ inline float larger(float a, float b) { return b > a || b != b ? b : a; }
__device__ inline float clip(float x, float low, float high) {
  const float raised = x < low ? low : x;
  return raised > high ? high : raised;
}

__device__ inline float sigmoid(float x) { return fast_divide(1, 1 + fast_exp(-x)); }
__device__ inline float softplus(float x) { return (x > 0 ? x : 0) + log1pf(expf(-fabsf(x))); }

/// The product of two floats is exact in a double, and so is its scaling by a power of two.
__device__ inline float requant(float x, float scale, float shift) {
  // A larger shift changes no result, but would take the product out of a double's range.
  constexpr float kLargestShift = 600;
  const int exponent = -static_cast<int>(clip(shift, -kLargestShift, kLargestShift));
  return static_cast<float>(floor(ldexp(static_cast<double>(x) * scale, exponent)));
}

/// Every function that apply() does not spell out. It is a call, so that it is in a kernel only once.
[[maybe_unused]] static __device__ MINIRT_NOINLINE float rare_function(UnaryOp op, float alpha, float beta, float x) {
  constexpr float kHalfSqrt2 = 0.70710678F;
  constexpr float kTwiceSqrt2OverPi = 1.59576912F;
  // clang-format off
  switch (op) {
    case UnaryOp::LeakyRelu:       return x < 0 ? alpha * x : x;
    case UnaryOp::ThresholdedRelu: return x > alpha ? x : 0;
    case UnaryOp::Affine:          return alpha * x + beta;
    case UnaryOp::HardSigmoid:     return clip(alpha * x + beta, 0, 1);
    case UnaryOp::Sigmoid:         return sigmoid(x);
    case UnaryOp::Tanh:            return tanhf(x);
    case UnaryOp::Gelu:            return 0.5F * x * erfcf(-x * kHalfSqrt2);
    case UnaryOp::GeluTanh:        return x * sigmoid(kTwiceSqrt2OverPi * (x + 0.044715F * x * x * x));
    case UnaryOp::Elu:             return beta * (x < 0 ? alpha * expm1f(x) : x);
    case UnaryOp::Celu:            return x < 0 ? alpha * expm1f(x / alpha) : x;
    case UnaryOp::Softplus:        return softplus(x);
    case UnaryOp::Softsign:        return x / (1 + fabsf(x));
    case UnaryOp::Mish:            return x * tanhf(softplus(x));
    case UnaryOp::Abs:             return fabsf(x);
    case UnaryOp::Neg:             return -x;
    case UnaryOp::Sign:            return fabsf(x) > 0 ? copysignf(1, x) : x;
    case UnaryOp::Floor:           return floorf(x);
    case UnaryOp::Ceil:            return ceilf(x);
    case UnaryOp::Round:           return rintf(x);
    case UnaryOp::Reciprocal:      return 1 / x;
    case UnaryOp::Sqrt:            return sqrtf(x);
    case UnaryOp::Exp:             return expf(x);
    case UnaryOp::Log:             return logf(x);
    case UnaryOp::Expm1:           return expm1f(x);
    case UnaryOp::Log1p:           return log1pf(x);
    case UnaryOp::Erf:             return erff(x);
    case UnaryOp::Sin:             return sinf(x);
    case UnaryOp::Cos:             return cosf(x);
    case UnaryOp::Tan:             return tanf(x);
    case UnaryOp::Asin:            return asinf(x);
    case UnaryOp::Acos:            return acosf(x);
    case UnaryOp::Atan:            return atanf(x);
    case UnaryOp::Sinh:            return sinhf(x);
    case UnaryOp::Cosh:            return coshf(x);
    case UnaryOp::Asinh:           return asinhf(x);
    case UnaryOp::Acosh:           return acoshf(x);
    case UnaryOp::Atanh:           return atanhf(x);
    case UnaryOp::Requant:         return requant(x, alpha, beta);
    default:                       return x;
  }
  // clang-format on
}

/// The activations of most networks are inlined.
template <int kCount, int kLanes>
__device__ __forceinline__ void apply(const Unary& function, Values<kCount, kLanes>& values) {
  const UnaryOp op = function.op;
  const float alpha = function.alpha;
  const float beta = function.beta;
  switch (op) {
    case UnaryOp::Identity:
      return;
    case UnaryOp::Relu:
      return values.transform([](float x) { return x < 0 ? 0 : x; });
    case UnaryOp::Clip:
      return values.transform([=](float x) { return clip(x, alpha, beta); });
    case UnaryOp::HardSwish:
      return values.transform([=](float x) { return x * clip(alpha * x + beta, 0, 1); });
    case UnaryOp::Swish:
      return values.transform([=](float x) { return x * sigmoid(alpha * x); });
    default:
      return values.transform([=](float x) { return rare_function(op, alpha, beta, x); });
  }
}

__device__ inline float combine(BinaryOp op, float a, float b) {
  // clang-format off
  switch (op) {
    case BinaryOp::Add:   return a + b;
    case BinaryOp::Sub:   return a - b;
    case BinaryOp::Mul:   return a * b;
    case BinaryOp::Div:   return a / b;
    case BinaryOp::Min:   return smaller(a, b);
    case BinaryOp::Max:   return larger(a, b);
    case BinaryOp::Pow:   return powf(a, b);
    case BinaryOp::PRelu: return a < 0 ? a * b : a;
    case BinaryOp::Mask:  return b == -INFINITY ? 0 : a;
  }
  // clang-format on
  return a;
}

}  // namespace minirt::kernels::cuda
