// The attributes by which lowering tells a fused product that its second input is a narrow weight.
#pragma once

#include <string_view>

#include "backends/narrow_weight.h"
#include "ops/nn/fusion.h"

namespace minirt::runtime {

/// The weight's element type.
inline constexpr std::string_view kWeightTypeAttribute = "weight_type";

/// Bytes also have float32 `scales` and `zero_points`, one for each column, and stand for numbers of type `real`.
void write_stored_weight(Attributes& attributes, DType stored, DType real, const Tensor& scales,
                         const Tensor& zero_points);

class StoredWeight {
 public:
  StoredWeight(const Attributes& attributes, Form form) {
    if (kHasNarrowWeights && form == Form::Fused && attributes.has(kWeightTypeAttribute)) read(attributes);
  }

  /// Null for a weight that is like any other input.
  const NarrowWeight* narrow() const { return kHasNarrowWeights && !attributes_.empty() ? &narrow_ : nullptr; }
  /// Those that say so, for an expansion to hand on.
  const Attributes& attributes() const { return attributes_; }

  /// Checks the types of a product's inputs.
  void require_types(const TypeContext& node) const {
    node.require_same_dtype({0, narrow() != nullptr ? 0 : 1, kBiasInput, kResidualInput});
  }

  /// Has a narrow weight left as it is.
  void arrange(LayoutContext& node) const {
    if (narrow() != nullptr) node.read_as(1, node.dtype(1));
  }

 private:
  void read(const Attributes& attributes);

  /// They hold the tensors that the coding points into.
  Attributes attributes_;
  NarrowWeight narrow_;
};

}  // namespace minirt::runtime
