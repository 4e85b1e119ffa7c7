#include "ops/norm/moments.h"

#include "ops/reduce/axes.h"

namespace minirt::runtime {

Moments moments_of(Expansion& node, Term x, const Dims& axes, bool center) {
  Moments moments{.centered = widen(node, x)};
  if (center) {
    moments.mean = reduce(node, "ReduceMean", moments.centered, axes);
    moments.centered = node.apply("Sub", {moments.centered, moments.mean});
  }
  moments.variance = reduce(node, "ReduceMean", absolute_power(node, moments.centered, 2), axes);
  return moments;
}

Term inverse_deviation(Expansion& node, Term variance, float epsilon) {
  const Term padded = node.apply("Add", {variance, node.scalar(epsilon, variance)});
  return node.apply("Reciprocal", {node.apply("Sqrt", {padded})});
}

Term scale_and_shift(Expansion& node, Term x, Term scale, Term bias) {
  const DType dtype = node.dtype_of(x);
  const Term scaled = node.apply("Mul", {x, node.cast(scale, dtype)});
  return bias ? node.apply("Add", {scaled, node.cast(bias, dtype)}) : scaled;
}

Term along_channels(Expansion& node, Term values, int rank) {
  Shape shape = node.shape_of(values);
  while (shape.rank() < rank - 1) shape.push_back(1);
  return node.reshape(values, shape);
}

}  // namespace minirt::runtime
