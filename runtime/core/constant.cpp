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

std::shared_ptr<Constant> Constant::derive(const FormKey& key, FunctionRef<Tensor(const Tensor&)> make) {
  const std::lock_guard lock(mutex_);
  for (const Derived& derived : derived_) {
    if (derived.key == key) return derived.constant;
  }
  derived_.push_back({key, std::make_shared<Constant>(make(source()))});
  return derived_.back().constant;
}

void Constant::release_source() {
  const std::lock_guard lock(mutex_);
  if (!pinned_) elements_ = Tensor();
}

void Constant::discard_source() { elements_ = Tensor(); }

}  // namespace minirt::runtime
