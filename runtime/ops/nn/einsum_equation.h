// The equation of an Einsum.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir_names.h"

namespace minirt::runtime {

/// What names each axis of a tensor: a letter's code, or for an axis of the ellipsis a negative number that counts
/// from its end.
using Labels = Dims;

/// An equation applied to shapes.
struct Contraction {
  std::vector<Labels> inputs;
  Labels output;
  Shape output_shape;
};

class EinsumEquation {
 public:
  /// Fails on one that is malformed, or not for so many operands.
  EinsumEquation(std::string_view equation, std::size_t operands);

  /// Fails on shapes that do not fit. Axes of length 1 broadcast, and dimensions may be unknown.
  Contraction bind(const std::vector<Shape>& shapes) const;

 private:
  /// Letters, with a single '.' for an ellipsis.
  std::vector<std::string> inputs_;
  std::string output_;
};

}  // namespace minirt::runtime
