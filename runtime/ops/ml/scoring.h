// What the models of ai.onnx.ml share: they turn each row of features into scores, and a classifier those into a label.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ops/operator.h"

namespace minirt::runtime::ml {

inline constexpr std::string_view kDomain = "ai.onnx.ml";

constexpr OperatorEntry ml_entry(std::string_view name, Interval opsets, OperatorFactory create,
                                 Interval inputs = {1, 1}, int outputs = 1) {
  return {name, opsets, inputs, {1, outputs}, ir::kNumbers, Kernels::Plain, create, kDomain};
}

/// A list of floats, or the tensor NAME_as_tensor.
std::vector<double> read_reals(const Attributes& attributes, std::string_view name);

/// Fails unless the attribute's list has that length.
void require_length(std::string_view name, std::size_t length, std::size_t expected);

/// Fails if the node has that attribute, and says how to export without strings.
void refuse_strings(const Attributes& attributes, std::string_view name);

/// In the order of TreeEnsemble's numbers.
enum class Transform : std::uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };

Transform read_transform(const Attributes& attributes);

/// A regressor's output is its scores. A classifier's are its labels and its scores.
class ScoringOperator : public Operator {
 public:
  void infer_types(InferContext& node) const override;
  void infer_shapes(InferContext& node) const override;
  void arrange(LayoutContext& node) const override;
  void prepare(PrepareContext& node) const override;

 protected:
  /// Writes `width_` scores, and returns the index of the label if that is not the greatest score's, or else -1.
  virtual int64_t score(std::span<const double> features, std::span<double> scores, double* scratch) const = 0;

  /// Makes it a classifier.
  void read_labels(const Attributes& attributes, std::string_view name);

  std::vector<int64_t> labels_;
  Transform transform_ = Transform::None;
  int64_t width_ = 0;
  /// A row has at least the first, and exactly the second unless that is unknown.
  int64_t least_features_ = 0;
  int64_t features_ = kUnknown;
  int64_t scratch_size_ = 0;
  /// For one row.
  double cycles_ = 0;

 private:
  int scores_output() const { return labels_.empty() ? 0 : 1; }
};

}  // namespace minirt::runtime::ml
