#include "sizes/comparison.h"

namespace minirt::sizes {

int Comparison::batch_axis(const Fact& old, const Fact& now) const {
  if (!batch || old.shape() == nullptr || now.shape() == nullptr || old.shape()->rank() != now.shape()->rank()) {
    return -1;
  }
  int found = -1;
  for (int axis = 0; axis < old.shape()->rank(); ++axis) {
    const std::int64_t was = (*old.shape())[axis];
    const std::int64_t is = (*now.shape())[axis];
    if (was == is) continue;
    if (found >= 0 || was % batch->from != 0 || is != ir::checked_multiply(was / batch->from, batch->to)) return -1;
    found = axis;
  }
  return found;
}

int Comparison::batch_axis(std::size_t input) const {
  const bool is_traced = input < node.inputs().size() && after.inputs[input].batch.origin.tensor != nullptr;
  return is_traced ? batch_axis(before.inputs[input], after.inputs[input]) : -1;
}

bool Comparison::is_hard_coded(std::size_t input) const {
  if (node.input(input) == nullptr) return false;
  const Fact& now = after.inputs[input];
  return now.batch.origin.tensor == nullptr || (now.contents && now.contents == before.inputs[input].contents);
}

SizeChange Comparison::batch_change(std::size_t input) const {
  return {after.inputs[input].batch.origin, batch->from, is_open ? ir::kUnknown : batch->to};
}

}  // namespace minirt::sizes
