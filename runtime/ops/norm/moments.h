// The mean and the variance along some axes, spelled out in simpler operators.
#pragma once

#include "core/contexts.h"

namespace minirt::runtime {

/// The reduced axes are kept, and 16-bit floats are widened.
struct Moments {
  /// Absent without centring.
  Term mean;
  /// x - mean.
  Term centered;
  Term variance;
};

/// Without `center` the mean is taken as 0.
Moments moments_of(Expansion& node, Term x, const Dims& axes, bool center = true);

/// 1 / sqrt(variance + epsilon).
Term inverse_deviation(Expansion& node, Term variance, float epsilon);

/// x * scale + bias, in the type of `x`. `bias` may be absent.
Term scale_and_shift(Expansion& node, Term x, Term scale, Term bias);

/// Gives `values` trailing axes of length 1, so that its first lines up with the channels of a tensor of `rank`.
Term along_channels(Expansion& node, Term values, int rank);

}  // namespace minirt::runtime
