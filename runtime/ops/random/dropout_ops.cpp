// Dropout, which outside training passes its input on.
#include "ops/math/elementwise.h"

namespace minirt::runtime {
namespace {

constexpr int kRatio = 1;
constexpr int kTrainingMode = 2;

class Dropout final : public SameShape {
 public:
  explicit Dropout(const NodeSpec& spec)
      : mask_is_bool_(spec.opset >= 10),
        fixed_ratio_(spec.has_input(kRatio) ? 0 : spec.attributes.get_float("ratio", 0.5F)) {
    const Tensor* mode = spec.constant(kTrainingMode);
    may_train_ = spec.has_input(kTrainingMode) && (mode == nullptr || mode->to_integer() != 0);
    if (spec.attributes.has("seed")) generator_.set({"seed", spec.attributes.get_float("seed")});
  }

  void infer_types(InferContext& node) const override {
    node.require_dtype(kRatio, ir::kFloats);
    node.require_dtype(kTrainingMode, {DType::Bool});
    node.set_dtype(0, node.dtype(0));
    if (node.has_output(1)) node.set_dtype(1, mask_is_bool_ ? DType::Bool : node.dtype(0));
  }

  void infer_shapes(InferContext& node) const override {
    SameShape::infer_shapes(node);
    dropped_share(node);
  }

  bool expand(Expansion& node) const override {
    const double ratio = dropped_share(node);
    Term y = node.input(0);
    Term mask;
    if (ratio > 0) {
      const Term draws = node.apply("RandomUniformLike", {y}, generator_);
      mask = node.apply("GreaterOrEqual", {draws, node.scalar(ratio, draws)});
      const Term wide = node.cast(y, DType::Float64);
      const Term scaled = node.cast(node.apply("Div", {wide, node.scalar(1 - ratio, wide)}), node.dtype(0));
      y = node.apply("Where", {mask, scaled, node.scalar(0, y)});
    } else if (node.has_output(1)) {
      const Term one = node.scalar(1, node.output_type(1).dtype);
      mask = node.apply("Expand", {one, node.ints(node.shape(0))});
    }
    node.set_output(0, y);
    if (node.has_output(1)) node.set_output(1, mask);
    return true;
  }

  bool is_pure() const override { return !may_train_; }

 private:
  /// 0 outside training, and while the inputs that steer the node are not known.
  double dropped_share(TypeContext& node) const {
    if (!may_train_) return 0;
    const Tensor* mode = node.value(kTrainingMode);
    const Tensor* given = node.has_input(kRatio) ? node.value(kRatio) : nullptr;
    if (mode == nullptr || mode->to_integer() == 0) return 0;
    const double ratio = given != nullptr ? given->to_double() : fixed_ratio_;
    require(ratio >= 0 && ratio < 1, "ratio ", ratio, " is outside [0, 1)");
    return ratio;
  }

  bool mask_is_bool_;
  float fixed_ratio_;
  bool may_train_;
  Attributes generator_{{"dtype", static_cast<int64_t>(DType::Float32)}};
};

constexpr OperatorEntry kDropoutOps[] = {
    {"Dropout", {6, 11}, {1, 1}, {1, 2}, ir::kFloats, Kernels::Backend, make<Dropout>},
    {"Dropout", {12}, {1, 3}, {1, 2}, ir::kFloats, Kernels::Backend, make<Dropout>},
};

}  // namespace

OperatorTable dropout_ops() { return kDropoutOps; }

}  // namespace minirt::runtime
