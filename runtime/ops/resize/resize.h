// Resize, for operators that sample as it does.
#pragma once

#include <memory>
#include <vector>

#include "backends/backend.h"
#include "ops/operator.h"

namespace minirt::runtime {

class ResizeOperator : public Operator {
 public:
  /// For the axes that change. The inputs that steer the node must be known, and the output must not be empty.
  virtual std::vector<ResizeAxis> tables(TypeContext& node) const = 0;
};

std::unique_ptr<ResizeOperator> make_resize(const NodeSpec& spec);

}  // namespace minirt::runtime
