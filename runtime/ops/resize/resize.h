// Resize, for operators that sample as it does.
#pragma once

#include <memory>

#include "backends/backend.h"
#include "ops/operator.h"

namespace minirt::runtime {

class ResizeOperator : public Operator {
 public:
  /// For the axes that change. The inputs that steer the node must be known, and the output must not be empty.
  virtual ResizeAxes tables(TypeContext& node, KeptObjects& memory) const = 0;
  /// Whether those would leave the batch and the channels alone, have no more taps, and never extrapolate.
  virtual bool samples_only_pixels(TypeContext& node, int most_taps) const = 0;
};

std::unique_ptr<ResizeOperator> make_resize(const NodeSpec& spec);

}  // namespace minirt::runtime
