#include "reference/elementwise.h"

#include <cmath>
#include <numbers>

namespace minirt::kernels::reference {
namespace {

/// NaN stays NaN, and `high` wins over a larger `low`.
double clip(double x, double low, double high) {
  const double raised = x < low ? low : x;
  return raised > high ? high : raised;
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double softplus(double x) { return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x))); }

double sign(double x) { return std::abs(x) > 0 ? std::copysign(1.0, x) : x; }

double gelu_tanh(double x) {
  return x * sigmoid(2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi * (x + (0.044715 * x * x * x)));
}

}  // namespace

double requant_factor(const Unary& function) {
  // A larger shift changes no result, but would take the product out of a double's range.
  constexpr double kLargestShift = 600;
  return function.alpha * std::exp2(-clip(function.beta, -kLargestShift, kLargestShift));
}

double unary(const Unary& function, double x) {
  const double alpha = function.alpha;
  const double beta = function.beta;
  // clang-format off
  switch (function.op) {
    case UnaryOp::Identity:        return x;
    case UnaryOp::Relu:            return x < 0 ? 0 : x;
    case UnaryOp::Clip:            return clip(x, alpha, beta);
    case UnaryOp::LeakyRelu:       return x < 0 ? alpha * x : x;
    case UnaryOp::ThresholdedRelu: return x > alpha ? x : 0;
    case UnaryOp::Affine:          return (alpha * x) + beta;
    case UnaryOp::HardSigmoid:     return clip((alpha * x) + beta, 0, 1);
    case UnaryOp::HardSwish:       return x * clip((alpha * x) + beta, 0, 1);
    case UnaryOp::Sigmoid:         return sigmoid(x);
    case UnaryOp::Swish:           return x * sigmoid(alpha * x);
    case UnaryOp::Tanh:            return std::tanh(x);
    case UnaryOp::Gelu:            return x * 0.5 * std::erfc(-x / std::numbers::sqrt2);
    case UnaryOp::GeluTanh:        return gelu_tanh(x);
    case UnaryOp::Elu:             return beta * (x < 0 ? alpha * std::expm1(x) : x);
    case UnaryOp::Celu:            return x < 0 ? alpha * std::expm1(x / alpha) : x;
    case UnaryOp::Softplus:        return softplus(x);
    case UnaryOp::Softsign:        return x / (1 + std::abs(x));
    case UnaryOp::Mish:            return x * std::tanh(softplus(x));
    case UnaryOp::Abs:             return std::abs(x);
    case UnaryOp::Neg:             return -x;
    case UnaryOp::Sign:            return sign(x);
    case UnaryOp::Floor:           return std::floor(x);
    case UnaryOp::Ceil:            return std::ceil(x);
    case UnaryOp::Round:           return std::nearbyint(x);
    case UnaryOp::Reciprocal:      return 1 / x;
    case UnaryOp::Sqrt:            return std::sqrt(x);
    case UnaryOp::Exp:             return std::exp(x);
    case UnaryOp::Log:             return std::log(x);
    case UnaryOp::Expm1:           return std::expm1(x);
    case UnaryOp::Log1p:           return std::log1p(x);
    case UnaryOp::Erf:             return std::erf(x);
    case UnaryOp::Sin:             return std::sin(x);
    case UnaryOp::Cos:             return std::cos(x);
    case UnaryOp::Tan:             return std::tan(x);
    case UnaryOp::Asin:            return std::asin(x);
    case UnaryOp::Acos:            return std::acos(x);
    case UnaryOp::Atan:            return std::atan(x);
    case UnaryOp::Sinh:            return std::sinh(x);
    case UnaryOp::Cosh:            return std::cosh(x);
    case UnaryOp::Asinh:           return std::asinh(x);
    case UnaryOp::Acosh:           return std::acosh(x);
    case UnaryOp::Atanh:           return std::atanh(x);
    case UnaryOp::Requant:         return std::floor(x * requant_factor(function));
  }
  // clang-format on
  return x;
}

double binary(BinaryOp op, double a, double b) {
  // clang-format off
  switch (op) {
    case BinaryOp::Add:   return a + b;
    case BinaryOp::Sub:   return a - b;
    case BinaryOp::Mul:   return a * b;
    case BinaryOp::Div:   return a / b;
    case BinaryOp::Min:   return b < a || std::isnan(b) ? b : a;
    case BinaryOp::Max:   return b > a || std::isnan(b) ? b : a;
    case BinaryOp::Pow:   return std::pow(a, b);
    case BinaryOp::PRelu: return a < 0 ? a * b : a;
    case BinaryOp::Mask:  return std::isinf(b) && b < 0 ? 0 : a;
  }
  // clang-format on
  return a;
}

float unary(const Unary& function, float x) { return static_cast<float>(unary(function, double{x})); }

float binary(BinaryOp op, float a, float b) { return static_cast<float>(binary(op, double{a}, double{b})); }

}  // namespace minirt::kernels::reference
