#include "ir/declarations.h"

namespace minirt::ir {

Declaration best_known_type(const std::optional<Declaration>& declared, const ValueType& proved) {
  Declaration best = declared.value_or(Declaration{});
  if (proved.dtype == DType::Undefined) return best;
  std::optional<Shape>& shape = best.type.shape;
  if (best.type.kind != proved.kind || (proved.shape && !(shape && may_equal(*shape, *proved.shape)))) {
    best.type = proved;
    best.dimension_names.clear();
    return best;
  }
  best.type.dtype = proved.dtype;
  for (int axis = 0; proved.shape && axis < shape->rank(); ++axis) {
    if ((*proved.shape)[axis] != kUnknown) (*shape)[axis] = (*proved.shape)[axis];
  }
  return best;
}

}  // namespace minirt::ir
