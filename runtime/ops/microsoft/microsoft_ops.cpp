// The com.microsoft operators that ONNX Runtime's tools leave in files, in terms of the standard ones.
#include <algorithm>
#include <utility>

#include "ops/compound/attributes.h"
#include "ops/math/unary.h"
#include "ops/nn/convolution.h"
#include "ops/nn/fusion.h"
#include "ops/nn/matrix_product.h"
#include "ops/nn/named_activation.h"

namespace minirt::runtime {
namespace {

using kernels::UnaryOp;

/// Empty where the attribute "activation" is absent.
Activation read_activation(const Attributes& attributes, ActivationReader reader) {
  const std::string name = attributes.get_string("activation", "");
  return name.empty() ? Activation{} : reader.read("activation", name);
}

/// Applies a private fused operator to all the node's inputs, and then the activation: in its epilogue if that can.
void expand_fused(Expansion& node, std::string_view op_type, Attributes attributes, const Activation& activation) {
  const kernels::Unary first = activation.empty() ? kernels::Unary{} : activation.front();
  const bool has_residual = node.has_input(kResidualInput);
  write_unary(attributes, has_residual ? kernels::Unary{} : first, "activation_");
  write_unary(attributes, has_residual ? first : kernels::Unary{}, "after_residual_");
  Term y = node.apply(op_type, {node.input(0), node.input(1), node.input(kBiasInput), node.input(kResidualInput)},
                      attributes);
  for (std::size_t i = 1; i < activation.size(); ++i) y = apply_unary(node, activation[i], y);
  node.set_output(0, y);
}

/// y = activation(Conv(x, w, b) + z)
class FusedConv final : public Operator {
 public:
  explicit FusedConv(const NodeSpec& spec) : attributes_(spec.attributes), conv_(spec.attributes) {
    std::vector<float> alpha = spec.attributes.get_floats("activation_params");
    std::vector<float> beta(alpha.begin() + (alpha.empty() ? 0 : 1), alpha.end());
    activation_ = read_activation(spec.attributes, {std::move(alpha), std::move(beta)});
  }

  void infer_shapes(InferContext& node) const override {
    node.set_shape(0, broadcast_with_input(node, kResidualInput, conv_.geometry(node, 1).output));
  }

  bool expand(Expansion& node) const override {
    expand_fused(node, "ConvFused", attributes_, activation_);
    return true;
  }

 private:
  Attributes attributes_;
  ConvAttributes conv_;
  Activation activation_;
};

/// y = activation(Gemm(a, b, c))
class FusedGemm final : public Operator {
 public:
  explicit FusedGemm(const NodeSpec& spec)
      : attributes_{{"alpha", spec.attributes.get_float("alpha", 1)},
                    {"beta", spec.attributes.get_float("beta", 1)},
                    {"transA", spec.attributes.get_int("transA", 0)},
                    {"transB", spec.attributes.get_int("transB", 0)}},
        activation_(read_activation(spec.attributes, {spec.attributes.get_floats("activation_alpha"),
                                                      spec.attributes.get_floats(spec.attributes.has("activation_gamma")
                                                                                     ? "activation_gamma"
                                                                                     : "activation_beta")})) {}

  void infer_shapes(InferContext& node) const override {
    const Shape product = matmul_shape(factor_shape(node, 0, "transA"), factor_shape(node, 1, "transB"));
    node.set_shape(0, broadcast_with_input(node, kBiasInput, product));
  }

  bool expand(Expansion& node) const override {
    expand_fused(node, "GemmFused", attributes_, activation_);
    return true;
  }

 private:
  Shape factor_shape(const TypeContext& node, int input, std::string_view transposed) const {
    node.require_rank(input, 2);
    return attributes_.get_bool(transposed, false) ? node.shape(input).permuted({1, 0}) : node.shape(input);
  }

  Attributes attributes_;
  Activation activation_;
};

/// y = alpha * MatMul(a, b), after transposing either.
class FusedMatMul final : public Operator {
 public:
  explicit FusedMatMul(const NodeSpec& spec)
      : alpha_(spec.attributes.get_float("alpha", 1)),
        swaps_last_two_{spec.attributes.get_bool("transA", false), spec.attributes.get_bool("transB", false)},
        has_rows_first_{spec.attributes.get_bool("transBatchA", false),
                        spec.attributes.get_bool("transBatchB", false)} {}

  void infer_shapes(InferContext& node) const override {
    node.set_shape(0, matmul_shape(node.shape(0).permuted(order(node, 0)), node.shape(1).permuted(order(node, 1))));
  }

  bool expand(Expansion& node) const override {
    const Term a = node.transpose(node.input(0), order(node, 0));
    const Term b = node.transpose(node.input(1), order(node, 1));
    node.set_output(0, node.apply("MatMulFused", {a, b}, {{"alpha", alpha_}}));
    return true;
  }

 private:
  Dims order(const TypeContext& node, int input) const {
    Dims axes = axis_range(0, node.rank(input));
    if (axes.rank() < 2) return axes;
    if (has_rows_first_[input]) std::rotate(axes.begin(), axes.begin() + 1, axes.end() - 1);
    if (swaps_last_two_[input]) std::swap(axes[axes.rank() - 2], axes.back());
    return axes;
  }

  float alpha_;
  bool swaps_last_two_[2];
  bool has_rows_first_[2];
};

/// y = function(x + bias)
class BiasedUnary final : public Operator {
 public:
  explicit BiasedUnary(UnaryOp op) : op_(op) {}

  void infer_shapes(InferContext& node) const override {
    node.require_rank_at_least(0, 1);
    node.require_shape(1, {node.shape(0).back()});
    node.set_shape(0, node.shape(0));
  }

  bool expand(Expansion& node) const override {
    node.set_output(0, apply_unary(node, {op_}, node.apply("Add", {node.input(0), node.input(1)})));
    return true;
  }

 private:
  UnaryOp op_;
};

template <UnaryOp kOp>
std::unique_ptr<Operator> make_gelu(const NodeSpec& spec) {
  return spec.has_input(1) ? std::make_unique<BiasedUnary>(kOp) : make_unary({kOp});
}

std::unique_ptr<Operator> make_quick_gelu(const NodeSpec& spec) {
  return make_unary({UnaryOp::Swish, spec.attributes.get_float("alpha", 1.702F)});
}

/// y = LayerNormalization(x + skip + bias, gamma, beta). The simplified form is RMSNormalization, and has its bias in
/// the place of beta.
class SkipLayerNormalization final : public Operator {
  enum Input : std::uint8_t { kX, kSkip, kGamma, kBeta, kBias };
  enum Output : std::uint8_t { kY, kMean, kInverseDeviation, kSum };

 public:
  SkipLayerNormalization(const NodeSpec& spec, bool is_simplified)
      : epsilon_(spec.attributes.get_float("epsilon", 1e-12F)), is_simplified_(is_simplified) {
    if (is_simplified && (spec.has_output(kMean) || spec.has_output(kInverseDeviation))) {
      fail(ErrorCode::Unsupported, "the outputs mean and inv_std_var, which are for training, are not supported");
    }
  }

  void infer_types(InferContext& node) const override {
    for (const int output : {kY, kSum}) node.set_dtype(output, node.dtype(kX));
    for (const int output : {kMean, kInverseDeviation}) node.set_dtype(output, DType::Float32);
  }

  void infer_shapes(InferContext& node) const override {
    node.require_rank_at_least(kX, 1);
    Shape shape = ir::broadcast(node.shape(kX), node.shape(kSkip));
    for (const int input : {kGamma, kBeta, kBias}) node.require_shape(input, {shape.back()});
    for (const int output : {kY, kSum}) node.set_shape(output, shape);
    shape.back() = 1;
    for (const int output : {kMean, kInverseDeviation}) node.set_shape(output, shape);
  }

  bool expand(Expansion& node) const override {
    const std::string_view norm = is_simplified_ ? "RMSNormalization" : "LayerNormalization";
    const Term beta = is_simplified_ ? Term{} : node.input(kBeta);
    const Term bias = node.input(is_simplified_ ? kBeta : kBias);
    const int count = node.has_output(kMean) || node.has_output(kInverseDeviation) ? 3 : 1;
    if (count == 1 && !bias && node.dtype(kX) != DType::Float64 && !node.is_supported(Problem::HostLoops)) {
      const std::span<const Term> fused =
          node.apply("FusedNorm", {node.input(kX), node.input(kGamma), beta, {}, node.input(kSkip)},
                     {{kNormAttribute, norm}, {"epsilon", epsilon_}}, node.has_output(kSum) ? 2 : 1);
      node.set_output(kY, node.cast(fused.front(), node.dtype(kX)));
      node.set_output(kSum, fused.back());
      return true;
    }
    Term sum = node.apply("Add", {node.input(kX), node.input(kSkip)});
    if (bias) sum = node.apply("Add", {sum, bias});
    const std::span<const Term> outputs =
        node.apply(norm, {sum, node.input(kGamma), beta}, {{"epsilon", epsilon_}}, count);
    // RMSNormalization gives the type of its scale.
    node.set_output(kY, node.cast(outputs[kY], node.dtype(kX)));
    for (int output = kMean; output < count; ++output) node.set_output(output, outputs[output]);
    node.set_output(kSum, sum);
    return true;
  }

 private:
  float epsilon_;
  bool is_simplified_;
};

constexpr OperatorEntry entry(std::string_view name, Interval inputs, OperatorFactory create, int outputs = 1) {
  return {name, {1}, inputs, {1, outputs}, ir::kFloats, Kernels::Backend, create, kMicrosoftDomain};
}

constexpr OperatorEntry kMicrosoftOps[] = {
    entry("BiasGelu", {2, 2}, make_gelu<UnaryOp::Gelu>),
    entry("FastGelu", {1, 2}, make_gelu<UnaryOp::GeluTanh>),
    entry("FusedConv", {2, 4}, make<FusedConv>),
    entry("FusedGemm", {2, 3}, make<FusedGemm>),
    entry("FusedMatMul", {2, 2}, make<FusedMatMul>),
    entry("Gelu", {1, 1}, make_gelu<UnaryOp::Gelu>),
    entry("QuickGelu", {1, 1}, make_quick_gelu),
    entry("SkipLayerNormalization", {3, 5}, make<SkipLayerNormalization, false>, 4),
    entry("SkipSimplifiedLayerNormalization", {3, 4}, make<SkipLayerNormalization, true>, 4),
};

}  // namespace

OperatorTable microsoft_ops() { return kMicrosoftOps; }

}  // namespace minirt::runtime
