#include "ops/operator.h"

namespace minirt::runtime {

void Operator::infer_types(InferContext& node) const {
  for (int output = 0; output < node.output_count(); ++output) node.set_dtype(output, node.dtype(0));
}

void Operator::prepare(PrepareContext& /*node*/) const { fail(ErrorCode::Internal, "the operator has no kernel"); }

void SameShape::infer_shapes(InferContext& node) const {
  for (int output = 0; output < node.output_count(); ++output) node.set_shape(output, node.shape(0));
}

DType host_type(DType dtype) {
  if (dtype == DType::Float64 || dtype == DType::UInt64) return dtype;
  return ir::kFloats.contains(dtype) ? DType::Float32 : DType::Int64;
}

}  // namespace minirt::runtime
