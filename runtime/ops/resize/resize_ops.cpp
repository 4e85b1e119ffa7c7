// Resize, and Upsample, which it replaced.
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "backends/simd/layers.h"
#include "ops/operator.h"
#include "ops/reduce/axes.h"
#include "ops/resize/resize.h"
#include "ops/resize/target.h"
#include "ops/tensor/common.h"

namespace minirt::runtime {
namespace {

/// Before opset 11, `mode` was the only attribute.
Sampling read_sampling(const Attributes& attributes, bool is_early) {
  const int mode = attributes.get_string("mode", "") == "bilinear"
                       ? 1
                       : attributes.get_choice("mode", {"nearest", "linear", "cubic"}, "nearest");
  Sampling sampling{.interpolation = static_cast<Interpolation>(mode)};
  if (is_early) return sampling;
  sampling.coordinates = static_cast<Coordinates>(
      attributes.get_choice("coordinate_transformation_mode",
                            {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
                             "tf_half_pixel_for_nn", "tf_crop_and_resize"},
                            "half_pixel"));
  sampling.rounding = static_cast<Rounding>(attributes.get_choice(
      "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}, "round_prefer_floor"));
  sampling.cubic_coefficient = attributes.get_float("cubic_coeff_a", sampling.cubic_coefficient);
  sampling.exclude_outside = attributes.get_bool("exclude_outside", false);
  sampling.antialias = attributes.get_bool("antialias", false);
  return sampling;
}

/// Upsample's scales, while they were attributes.
std::vector<double> read_fixed_scales(const Attributes& attributes) {
  if (attributes.has("height_scale")) {
    return {1, 1, attributes.get_float("height_scale"), attributes.get_float("width_scale")};
  }
  const std::vector<float> scales = attributes.get_floats("scales");
  return {scales.begin(), scales.end()};
}

/// Keeps an interpolated integer within its type.
kernels::Unary saturation(DType dtype) {
  const bool is_signed = ir::kSignedIntegers.contains(dtype);
  const float span = std::ldexp(1.0F, (8 * static_cast<int>(dtype_size(dtype))) - (is_signed ? 1 : 0));
  return {kernels::UnaryOp::Clip, is_signed ? -span : 0, span - 1};
}

using Reals = std::array<double, std::size_t{2} * ir::kMaxRank>;

std::span<const double> read(const Tensor& list, std::string_view name, Reals& reals) {
  require(list.size() <= std::ssize(reals), name, " cannot have ", list.size(), " values");
  list.read(reals.data());
  return std::span(reals).first(list.size());
}

class Resize final : public ResizeOperator {
 public:
  explicit Resize(const NodeSpec& spec)
      : is_early_(spec.op_type == "Upsample" || spec.opset < 11),
        sampling_(read_sampling(spec.attributes, is_early_)),
        fixed_scales_(spec.has_input(scales_input()) || spec.has_input(kSizes) ? std::vector<double>()
                                                                               : read_fixed_scales(spec.attributes)) {
    if (is_early_) return;
    axes_ = spec.attributes.get_ints("axes");
    policy_ = static_cast<AspectPolicy>(
        spec.attributes.get_choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}, "stretch"));
    extrapolation_ = spec.attributes.get_float("extrapolation_value", 0);
  }

  void infer_shapes(InferContext& node) const override {
    node.require_rank_at_least(0, 1);
    Shape shape = node.shape(0);
    if (const std::optional<Stretches> known = stretches(node)) {
      for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = (*known)[axis].output;
    } else {
      for (const int64_t axis : axes(node)) shape[axis] = kUnknown;
    }
    node.set_shape(0, shape);
  }

  /// Picking the nearest element needs no arithmetic, so it keeps every bit of the types that float32 does not hold.
  bool expand(Expansion& node) const override {
    const bool fits_float32 = node.dtype(0) == DType::Float32 || dtype_size(node.dtype(0)) < 4;
    if (fits_float32 || sampling_.interpolation != Interpolation::Nearest) return false;
    KeptObjects memory;
    const ResizeAxes all = tables(node, memory);
    if (std::any_of(all.begin(), all.end(), [](const ResizeAxis& table) { return !table.outside.empty(); })) {
      return false;
    }
    Term y = node.input(0);
    for (const ResizeAxis& table : all) {
      const Tensor indices = Tensor::over(DType::Int32, {std::ssize(table.index)}, table.index.data());
      y = node.apply("Gather", {y, node.literal(indices)}, {{"axis", table.axis}});
    }
    node.set_output(0, y);
    return true;
  }

  void arrange(LayoutContext& node) const override {
    for (int input = 1; input < node.input_count(); ++input) {
      if (node.has_input(input)) node.ignore(input);
    }
    if (changes_nothing(node)) {
      node.run_as_copies();
      return node.view(0, 0, node.strides(0));
    }
    // A single pixel lies in any order, and the convolutions that follow want it spread channels-last.
    Layout layout = Layout::channels_last(node.rank(0));
    if (!layout.admits(node.shape(0), node.strides(0))) layout.order = node.order(0);
    // A map that leaves the model is reordered while it is still small.
    const bool grows = ir::element_count(node.output_shape(0)) / 4 >= ir::element_count(node.shape(0));
    if (grows && node.gives_graph_output()) layout = Layout::dense(node.rank(0));
    node.run_on_backend();
    node.read(0, layout);
    node.write(0, layout);
    if (ir::kFloats.contains(node.dtype(0)) || (node.dtype(0) == DType::UInt8 && !node.has_device())) return;
    node.read_as(0, DType::Float32);
    node.write_as(0, DType::Float32);
  }

  void prepare(PrepareContext& node) const override {
    const Operand x = node.input(0);
    const Operand y = node.output(0);
    ResizeProblem problem{node.kept().keep(tables(node, node.kept())), extrapolation_, common_order(x, y), x, y};
    const bool has_bytes = x.dtype == DType::UInt8;
    if (has_bytes) {
      if (emit_fast_byte_resize(node, problem)) return;
      problem.x = packed(node, x, DType::Float32, problem.order);
      problem.y = node.temporary_in_order(DType::Float32, y.shape, problem.order);
    }
    const Backend& backend = node.backend();
    backend.resize(node, problem);
    if (!ir::kFloats.contains(node.dtype(0)) && sampling_.interpolation != Interpolation::Nearest) {
      backend.unary(node, {kernels::UnaryOp::Round}, problem.y, problem.y);
      backend.unary(node, saturation(node.dtype(0)), problem.y, problem.y);
    }
    if (has_bytes) backend.copy(node, problem.y, y);
  }

 private:
  static constexpr int kRoi = 1;
  static constexpr int kSizes = 3;

  int scales_input() const { return is_early_ ? 1 : 2; }
  bool crops() const { return sampling_.coordinates == Coordinates::TfCropAndResize; }

  /// Opset 11 could only leave an input out by giving an empty one.
  static bool is_given(const TypeContext& node, int input) {
    return node.has_input(input) && !node.shape(input).contains(0);
  }

  Dims axes(const TypeContext& node) const {
    return axes_.empty() ? axis_range(0, node.rank(0)) : ir::normalize_axes(axes_, node.rank(0));
  }

  /// Nothing until the inputs that steer the node are known.
  std::optional<Stretches> stretches(TypeContext& node) const {
    bool is_known = true;
    const auto steering = [&](int input) -> const Tensor* {
      if (!is_given(node, input)) return nullptr;
      const Tensor* value = node.value(input);
      is_known = is_known && value != nullptr;
      return value;
    };
    const Tensor* roi = crops() ? steering(kRoi) : nullptr;
    const Tensor* scales = steering(scales_input());
    const Tensor* sizes = steering(kSizes);
    if (!is_known) return std::nullopt;

    require(scales == nullptr || sizes == nullptr, "only one of scales and sizes may be given");
    require(scales != nullptr || sizes != nullptr || !fixed_scales_.empty(), "either scales or sizes must be given");
    Reals reals;
    Stretches result = sizes != nullptr
                           ? stretch_to_sizes(node.shape(0), axes(node), *node.integers(kSizes), policy_)
                           : stretch_by_scales(node.shape(0), axes(node),
                                               scales != nullptr ? read(*scales, "scales", reals) : fixed_scales_);
    if (roi != nullptr && roi->rank() > 0) crop(result, axes(node), read(*roi, "roi", reals));
    return result;
  }

  /// As in the frameworks, a scale too close to 1 to change any length does not move the samples either.
  bool changes_nothing(TypeContext& node) const {
    const Stretches all = *stretches(node);
    return std::all_of(all.begin(), all.end(), [](const Stretch& stretch) {
      return stretch.output == stretch.input && stretch.start == 0 && stretch.end == 1;
    });
  }

  bool samples_only_pixels(TypeContext& node, int most_taps) const override {
    const Stretches all = *stretches(node);
    for (int axis = 0; axis < node.rank(0) && !changes_nothing(node); ++axis) {
      if (all[axis].changes_nothing()) continue;
      if (axis < 2 || count_taps(sampling_, all[axis]) > most_taps || extrapolates(sampling_, all[axis])) return false;
    }
    return true;
  }

  ResizeAxes tables(TypeContext& node, KeptObjects& memory) const override {
    ResizeAxes result;
    if (changes_nothing(node)) return result;
    const Stretches all = *stretches(node);
    for (int axis = 0; axis < node.rank(0); ++axis) {
      if (!all[axis].changes_nothing()) result.push_back(sample_axis(axis, sampling_, all[axis], memory));
    }
    return result;
  }

  /// An axis of length 1 leaves open where it lies, so one operand's order need not suit the other.
  static AxisOrder common_order(const Operand& x, const Operand& y) {
    for (const AxisOrder& order : {Layout::channels_last(y.rank()).order, memory_order(y.shape, y.strides)}) {
      const Layout layout{order, Gaps::BetweenRows};
      if (layout.admits(x.shape, x.strides) && layout.admits(y.shape, y.strides)) return order;
    }
    return memory_order(x.shape, x.strides);
  }

  bool is_early_;
  Sampling sampling_;
  std::vector<double> fixed_scales_;
  std::vector<int64_t> axes_;
  AspectPolicy policy_ = AspectPolicy::Stretch;
  float extrapolation_ = 0;
};

}  // namespace

std::unique_ptr<ResizeOperator> make_resize(const NodeSpec& spec) { return std::make_unique<Resize>(spec); }

OperatorTable resize_ops() {
  static constexpr OperatorEntry kResizeOps[] = {
      {"Resize", {10, 10}, {1, 2}, {1, 1}, ir::kAllTypes, Kernels::Backend, make<Resize>},
      {"Resize", {11}, {1, 4}, {1, 1}, ir::kAllTypes, Kernels::Backend, make<Resize>},
      {"Upsample", {1}, {1, 2}, {1, 1}, ir::kAllTypes, Kernels::Backend, make<Resize>},
  };
  return kResizeOps;
}

}  // namespace minirt::runtime
