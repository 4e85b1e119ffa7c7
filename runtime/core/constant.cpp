#include "core/constant.h"

#include <utility>

namespace minirt::runtime {

Constant::Constant(Tensor elements)
    : dtype_(elements.dtype()), size_(elements.size()), elements_(std::move(elements)) {}

const Tensor& Constant::source() const {
  if (elements_.dtype() == DType::Undefined) fail(ErrorCode::Internal, "a weight is needed after it was freed");
  return elements_;
}

Tensor Constant::pin() {
  const std::lock_guard lock(mutex_);
  pinned_ = true;
  return source();
}

bool Constant::has_forms() {
  const std::lock_guard lock(mutex_);
  return !forms_.empty();
}

void Constant::release_source() {
  const std::lock_guard lock(mutex_);
  if (!pinned_) elements_ = Tensor();
}

void Constant::discard_source() {
  const std::lock_guard lock(mutex_);
  elements_ = Tensor();
}

}  // namespace minirt::runtime
