// The equation of an Einsum.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/inline_vector.h"
#include "core/ir_names.h"

namespace minirt::runtime {

/// What names each axis of a tensor: a letter's code, or for an axis of the ellipsis a negative number that counts
/// from its end.
using Labels = Dims;

inline constexpr std::size_t kMostEinsumOperands = 64;

/// An equation applied to shapes.
struct Contraction {
  InlineVector<Labels, kMostEinsumOperands> inputs;
  Labels output;
  Shape output_shape;
};

class EinsumEquation {
 public:
  /// Fails on one that is malformed, or not for so many operands.
  EinsumEquation(std::string_view equation, std::size_t operands);

  /// Fails on shapes that do not fit. Axes of length 1 broadcast, and dimensions may be unknown.
  Contraction bind(FunctionRef<const Shape&(int operand)> shape_of) const;

 private:
  /// Letters, with a single '.' for an ellipsis.
  std::vector<std::string> inputs_;
  std::string output_;
};

}  // namespace minirt::runtime
