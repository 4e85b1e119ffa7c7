// What the operators that work along some axes of a tensor share.
#pragma once

#include <string_view>

#include "core/contexts.h"
#include "core/inline_vector.h"
#include "params/reduction.h"

namespace minirt::runtime {

/// The `axes` of `shape` become 1, or are dropped.
Shape reduced_shape(const Shape& shape, const Dims& axes, bool keep_axes);

/// The order in which what is left of a tensor lies, if it lay in `order`.
AxisOrder reduced_order(const AxisOrder& order, const Dims& axes, bool keep_axes);

/// The steps that reduce `axes` of a tensor that lies without gaps in `order`: one for each run of them that are
/// neighbours in memory, each on the result of the one before. Axes of length 1 need none.
InlineVector<kernels::AxisSplit> reduction_steps(const Shape& shape, const AxisOrder& order, const Dims& axes);

/// The only step, for `axes` that are neighbours in the memory of `x`.
kernels::AxisSplit split_along(const Operand& x, const Dims& axes);

/// Applies a Reduce operator to exactly `axes`, even if there are none.
Term reduce(Expansion& node, std::string_view op_type, Term x, const Dims& axes, bool keep_axes = true);

/// A 16-bit float as float32, so that squares and small constants stay in range. Anything else as it is.
Term widen(Expansion& node, Term x);

/// ln(sum(powers)), for powers of which the largest is 1. The others count even where that 1 would swallow them.
Term log_of_sum(Expansion& node, Term powers, const Dims& axes, bool keep_axes = true);

/// A divisor for each line of `x` along `axes`, after which its squares neither overflow nor vanish. It is exactly 1
/// for lines of ordinary numbers.
Term safe_scale(Expansion& node, Term x, const Dims& axes);

/// `sizes`, which are not negative, with 1 in place of each 0.
Term one_for_zero(Expansion& node, Term sizes);

/// Of float32 or float64.
double largest_finite(DType dtype);

/// The attribute "p" of an Lp pool.
float read_exponent(const Attributes& attributes);

/// |x|^p, and its inverse.
Term absolute_power(Expansion& node, Term x, double p);
Term root(Expansion& node, Term x, double p);

}  // namespace minirt::runtime
