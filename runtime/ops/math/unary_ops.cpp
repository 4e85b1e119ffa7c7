// Activations and the other functions of one element.
#include <cmath>

#include "ops/math/unary.h"
#include "ops/tensor/common.h"

namespace minirt::runtime {
namespace {

using kernels::UnaryOp;

template <UnaryOp kOp>
std::unique_ptr<Operator> make_function(const NodeSpec& spec) {
  return make_unary(with_parameters(kOp, spec.attributes));
}

std::unique_ptr<Operator> make_selu(const NodeSpec& spec) {
  return make_unary(
      {UnaryOp::Elu, spec.attributes.get_float("alpha", 1.6732632F), spec.attributes.get_float("gamma", 1.050701F)});
}

std::unique_ptr<Operator> make_requant(const NodeSpec& spec) {
  // Within this limit no step of the formula leaves the normal range of a double.
  constexpr int64_t kMaxShift = 512;
  const int64_t shift = spec.attributes.get_int("shift");
  require(shift >= -kMaxShift && shift <= kMaxShift, "attribute 'shift' is ", shift, ", outside [", -kMaxShift, ", ",
          kMaxShift, "]");
  return make_unary({UnaryOp::Requant, spec.attributes.get_float("scale"), static_cast<float>(shift)});
}

std::unique_ptr<Operator> make_private_unary(const NodeSpec& spec) { return make_unary(read_unary(spec.attributes)); }

/// Clip with bounds that are computed, or that a float cannot hold.
class ClipToTensors final : public Operator {
 public:
  void infer_shapes(InferContext& node) const override {
    node.require_same_dtype({0, 1, 2});
    for (const int bound : {1, 2}) require_scalar(node, bound);
    node.set_shape(0, node.shape(0));
  }

  bool expand(Expansion& node) const override {
    Term y = node.input(0);
    if (node.has_input(1)) y = node.apply("Max", {y, node.reshape(node.input(1), {})});
    if (node.has_input(2)) y = node.apply("Min", {y, node.reshape(node.input(2), {})});
    node.set_output(0, y);
    return true;
  }
};

/// A bound of Clip, if it is fixed and is exactly a float.
std::optional<float> fixed_bound(const NodeSpec& spec, std::size_t input, std::string_view attribute, float absent) {
  if (spec.opset < 11) return spec.attributes.get_float(attribute, absent);
  if (!spec.has_input(input)) return absent;
  const Tensor* bound = spec.constant(input);
  if (bound == nullptr || bound->size() != 1 || !ir::kFloats.contains(bound->dtype())) return std::nullopt;
  const auto rounded = static_cast<float>(bound->to_double());
  return rounded == bound->to_double() ? std::optional(rounded) : std::nullopt;
}

std::unique_ptr<Operator> make_clip(const NodeSpec& spec) {
  const std::optional<float> least = fixed_bound(spec, 1, "min", -INFINITY);
  const std::optional<float> most = fixed_bound(spec, 2, "max", INFINITY);
  if (least && most) return make_unary({UnaryOp::Clip, *least, *most});
  return std::make_unique<ClipToTensors>();
}

constexpr OperatorEntry unary(std::string_view name, int since, OperatorFactory create,
                              ir::DTypeSet dtypes = ir::kFloats) {
  return {name, {since}, {1, 1}, {1, 1}, dtypes, Kernels::Backend, create};
}

constexpr ir::DTypeSet kSignedNumbers = ir::kFloats | ir::kSignedIntegers;

constexpr OperatorEntry kUnaryOps[] = {
    unary("Abs", 6, make_function<UnaryOp::Abs>, ir::kNumbers),
    unary("Acos", 7, make_function<UnaryOp::Acos>),
    unary("Acosh", 9, make_function<UnaryOp::Acosh>),
    unary("Asin", 7, make_function<UnaryOp::Asin>),
    unary("Asinh", 9, make_function<UnaryOp::Asinh>),
    unary("Atan", 7, make_function<UnaryOp::Atan>),
    unary("Atanh", 9, make_function<UnaryOp::Atanh>),
    unary("Ceil", 6, make_function<UnaryOp::Ceil>),
    unary("Celu", 12, make_function<UnaryOp::Celu>),
    {"Clip", {6, 10}, {1, 1}, {1, 1}, ir::kFloats, Kernels::Backend, make_clip},
    {"Clip", {11}, {1, 3}, {1, 1}, ir::kNumbers, Kernels::Backend, make_clip},
    unary("Cos", 7, make_function<UnaryOp::Cos>),
    unary("Cosh", 9, make_function<UnaryOp::Cosh>),
    unary("Elu", 6, make_function<UnaryOp::Elu>),
    unary("Erf", 9, make_function<UnaryOp::Erf>, ir::kNumbers),
    unary("Exp", 6, make_function<UnaryOp::Exp>),
    unary("Expm1", 29, make_function<UnaryOp::Expm1>),
    unary("Floor", 6, make_function<UnaryOp::Floor>),
    unary("Gelu", 20, make_function<UnaryOp::Gelu>),
    unary("HardSigmoid", 6, make_function<UnaryOp::HardSigmoid>),
    unary("HardSwish", 14, make_function<UnaryOp::HardSwish>),
    unary("LeakyRelu", 6, make_function<UnaryOp::LeakyRelu>),
    unary("Log", 6, make_function<UnaryOp::Log>),
    unary("Log1p", 29, make_function<UnaryOp::Log1p>),
    unary("Mish", 18, make_function<UnaryOp::Mish>),
    unary("Neg", 6, make_function<UnaryOp::Neg>, kSignedNumbers),
    unary("Reciprocal", 6, make_function<UnaryOp::Reciprocal>),
    unary("Relu", 6, make_function<UnaryOp::Relu>, kSignedNumbers),
    unary("Requant", 1, make_requant, ir::kNumbers),
    unary("Round", 11, make_function<UnaryOp::Round>),
    unary("Selu", 6, make_selu),
    unary("Sigmoid", 6, make_function<UnaryOp::Sigmoid>),
    unary("Sign", 9, make_function<UnaryOp::Sign>, ir::kNumbers),
    unary("Sin", 7, make_function<UnaryOp::Sin>),
    unary("Sinh", 9, make_function<UnaryOp::Sinh>),
    unary("Softplus", 1, make_function<UnaryOp::Softplus>),
    unary("Softsign", 1, make_function<UnaryOp::Softsign>),
    unary("Sqrt", 6, make_function<UnaryOp::Sqrt>),
    unary("Swish", 24, make_function<UnaryOp::Swish>),
    unary("Tan", 7, make_function<UnaryOp::Tan>),
    unary("Tanh", 6, make_function<UnaryOp::Tanh>),
    unary("ThresholdedRelu", 1, make_function<UnaryOp::ThresholdedRelu>),
    // An experiment of the first opsets, which CNTK and Core ML converters wrote.
    unary("Affine", 1, make_function<UnaryOp::Affine>),
    {"Unary", {}, {1, 1}, {1, 1}, ir::kNumbers, Kernels::Backend, make_private_unary, kPrivateDomain},
};

}  // namespace

OperatorTable unary_ops() { return kUnaryOps; }

}  // namespace minirt::runtime
