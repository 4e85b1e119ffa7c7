// The normalizations that are spelled out in simpler operators: Batch-, Lp- and MeanVarianceNormalization, and LRN.
#include <algorithm>

#include "ops/norm/moments.h"
#include "ops/operator.h"
#include "ops/reduce/axes.h"

namespace minirt::runtime {
namespace {

class BatchNormalization final : public Operator {
 public:
  explicit BatchNormalization(const NodeSpec& spec)
      : epsilon_(spec.attributes.get_float("epsilon", 1e-5F)),
        momentum_(spec.attributes.get_float("momentum", 0.9F)),
        spatial_(spec.attributes.get_bool("spatial", true)) {
    const bool has_statistics = std::count(spec.outputs.begin() + 1, spec.outputs.end(), true) > 0;
    training_ = spec.opset >= 14 ? spec.attributes.get_bool("training_mode", false) : has_statistics;
    require(training_ || !has_statistics, "only training_mode has outputs other than the first");
  }

  void infer_types(InferContext& node) const override {
    for (const int input : {kScale, kBias, kMean, kVariance}) node.require_dtype(input, ir::kFloats);
    for (int output = 0; output < node.output_count(); ++output) {
      node.set_dtype(output, node.dtype(output == 0 ? 0 : kMean));
    }
  }

  void infer_shapes(InferContext& node) const override {
    node.require_rank_at_least(0, 1);
    const Shape statistics = statistics_shape(node);
    for (const int input : {kScale, kBias, kMean, kVariance}) node.require_shape(input, statistics);
    for (int output = 0; output < node.output_count(); ++output) {
      node.set_shape(output, output == 0 ? node.shape(0) : statistics);
    }
  }

  /// Everything but the last product and sum is constant in a trained model, and is folded.
  bool expand(Expansion& node) const override {
    const Term x = widen(node, node.input(0));
    const auto parameter = [&](int input) { return node.cast(node.input(input), node.dtype_of(x)); };
    Term mean = parameter(kMean);
    Term variance = parameter(kVariance);
    if (training_) {
      Dims axes = axis_range(2, is_per_channel(node) ? node.rank(0) : 2);
      axes.push_back(0);
      const Moments moments = moments_of(node, x, axes);
      mean = track(node, 1, mean, moments.mean);
      variance = track(node, 2, variance, moments.variance);
    }
    const Term gain = node.apply("Mul", {parameter(kScale), inverse_deviation(node, variance, epsilon_)});
    const Term shift = node.apply("Sub", {parameter(kBias), node.apply("Mul", {mean, gain})});
    const int rank = node.rank(0);
    const Term y = scale_and_shift(node, x, along_channels(node, gain, rank), along_channels(node, shift, rank));
    node.set_output(0, node.cast(y, node.dtype(0)));
    return true;
  }

 private:
  static constexpr int kScale = 1;
  static constexpr int kBias = 2;
  static constexpr int kMean = 3;
  static constexpr int kVariance = 4;

  /// Some exporters say spatial=0 and still give one value for each channel.
  bool is_per_channel(const TypeContext& node) const { return spatial_ || node.rank(kScale) == 1; }

  Shape statistics_shape(const TypeContext& node) const {
    if (node.rank(0) == 1) return {1};
    return node.shape(0).slice(1, is_per_channel(node) ? 2 : node.rank(0));
  }

  /// Gives `output` the running statistic, and the output two further on that of this batch, which it returns.
  Term track(Expansion& node, int output, Term running, Term measured) const {
    const Term current = node.reshape(measured, statistics_shape(node));
    if (node.has_output(output)) {
      const Term news = node.apply("Mul", {current, node.scalar(1 - double{momentum_}, current)});
      const Term updated = scale_and_shift(node, running, node.scalar(momentum_, running), news);
      node.set_output(output, node.cast(updated, node.dtype(kMean)));
    }
    if (node.has_output(output + 2)) node.set_output(output + 2, node.cast(current, node.dtype(kMean)));
    return current;
  }

  float epsilon_;
  float momentum_;
  bool spatial_;
  bool training_;
};

class LpNormalization final : public Operator {
 public:
  explicit LpNormalization(const NodeSpec& spec)
      : axis_(spec.attributes.get_int("axis", -1)), p_(spec.attributes.get_float("p", 2)) {
    require(p_ == 1 || p_ == 2, "p must be 1 or 2, but is ", p_);
  }

  void infer_shapes(InferContext& node) const override {
    ir::normalize_axis(axis_, node.rank(0));
    node.set_shape(0, node.shape(0));
  }

  bool expand(Expansion& node) const override {
    const Term wide = widen(node, node.input(0));
    const Term x = node.apply("Div", {wide, safe_scale(node, wide, {axis_})});
    const Term norm = root(node, reduce(node, "ReduceSum", absolute_power(node, x, p_), {axis_}), p_);
    node.set_output(0, node.cast(node.apply("Div", {x, one_for_zero(node, norm)}), node.dtype(0)));
    return true;
  }

 private:
  int64_t axis_;
  float p_;
};

class MeanVarianceNormalization final : public Operator {
 public:
  explicit MeanVarianceNormalization(const NodeSpec& spec)
      : axes_(spec.attributes.has("axes") ? Dims(spec.attributes.get_ints("axes")) : Dims{0, 2, 3}),
        epsilon_(spec.opset >= 29 ? spec.attributes.get_float("epsilon", kEpsilon) : kEpsilon) {}

  void infer_shapes(InferContext& node) const override {
    ir::normalize_axes(axes_, node.rank(0));
    node.set_shape(0, node.shape(0));
  }

  bool expand(Expansion& node) const override {
    const Moments moments = moments_of(node, node.input(0), axes_.empty() ? axis_range(0, node.rank(0)) : axes_);
    const Term deviation = node.apply("Sqrt", {moments.variance});
    const Term divisor = node.apply("Add", {deviation, node.scalar(epsilon_, deviation)});
    node.set_output(0, node.cast(node.apply("Div", {moments.centered, divisor}), node.dtype(0)));
    return true;
  }

 private:
  static constexpr float kEpsilon = 1e-9F;

  Dims axes_;
  float epsilon_;
};

class LocalResponseNormalization final : public Operator {
 public:
  explicit LocalResponseNormalization(const NodeSpec& spec)
      : size_(spec.attributes.get_int("size")),
        alpha_(spec.attributes.get_float("alpha", 1e-4F)),
        beta_(spec.attributes.get_float("beta", 0.75F)),
        bias_(spec.attributes.get_float("bias", 1)) {
    require(size_ > 0, "size must be positive, but is ", size_);
  }

  void infer_shapes(InferContext& node) const override {
    node.require_rank_at_least(0, 2);
    node.set_shape(0, node.shape(0));
  }

  bool expand(Expansion& node) const override {
    const Term x = widen(node, node.input(0));
    const Term mean = mean_of_neighbours(node, absolute_power(node, x, 2));
    const Term base = scale_and_shift(node, mean, node.scalar(alpha_, x), node.scalar(bias_, x));
    const Term y = node.apply("Mul", {x, node.apply("Pow", {base, node.scalar(-beta_, x)})});
    node.set_output(0, node.cast(y, node.dtype(0)));
    return true;
  }

 private:
  /// A pool that slides along the channels, and takes the pixels for its own channels.
  Term mean_of_neighbours(Expansion& node, Term x) const {
    const Shape shape = node.shape(0);
    const Dims swap{0, 2, 1};
    const Term lines = node.transpose(node.reshape(x, {shape[0], shape[1], ir::element_count(shape.slice(2))}), swap);
    const Term means = node.apply(
        "AveragePool", {lines},
        {{"kernel_shape", Dims{size_}}, {"pads", Dims{(size_ - 1) / 2, size_ / 2}}, {"count_include_pad", 1}});
    return node.reshape(node.transpose(means, swap), shape);
  }

  int64_t size_;
  float alpha_;
  float beta_;
  float bias_;
};

}  // namespace

OperatorTable norm_ops() {
  static constexpr OperatorEntry kNormOps[] = {
      {"BatchNormalization", {1}, {5, 5}, {1, 5}, ir::kFloats, Kernels::Backend, make<BatchNormalization>},
      {"LpNormalization", {1}, {1, 1}, {1, 1}, ir::kFloats, Kernels::Backend, make<LpNormalization>},
      {"MeanVarianceNormalization",
       {9},
       {1, 1},
       {1, 1},
       ir::kFloats,
       Kernels::Backend,
       make<MeanVarianceNormalization>},
      {"LRN", {1}, {1, 1}, {1, 1}, ir::kFloats, Kernels::Backend, make<LocalResponseNormalization>},
  };
  return kNormOps;
}

}  // namespace minirt::runtime
