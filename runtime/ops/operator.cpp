#include "ops/operator.h"

namespace minirt::runtime {

void Operator::infer_types(InferContext& node) const {
  for (int output = 0; output < node.output_count(); ++output) node.set_dtype(output, node.dtype(0));
}

void Operator::prepare(PrepareContext& /*node*/) const { fail(ErrorCode::Internal, "the operator has no kernel"); }

}  // namespace minirt::runtime
