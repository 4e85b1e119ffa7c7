// The geometry that every kind of convolution shares.
#pragma once

#include <cstdint>

#include "core/contexts.h"
#include "ops/nn/window.h"

namespace minirt::runtime {

enum class ConvDirection : std::uint8_t { Forward, Transposed };

struct ConvGeometry {
  WindowAxes axes;
  Shape output;
};

/// The window attributes and `group`.
class ConvAttributes {
 public:
  explicit ConvAttributes(const Attributes& attributes, ConvDirection direction = ConvDirection::Forward);

  int64_t groups() const { return groups_; }
  bool is_transposed() const { return direction_ == ConvDirection::Transposed; }

  /// Checks the image, which is input 0, against the weight. Dimensions may be unknown.
  ConvGeometry geometry(const TypeContext& node, int weight_input) const;
  /// The same for an image that is computed from input 0.
  ConvGeometry geometry(const TypeContext& node, int weight_input, const Shape& image) const;

 private:
  WindowAttributes window_;
  int64_t groups_;
  ConvDirection direction_;
};

}  // namespace minirt::runtime
