#include "core/weight_store.h"

#include <ranges>
#include <utility>

namespace minirt::runtime {

std::shared_ptr<Constant> WeightStore::derive(const std::shared_ptr<Constant>& source, const FormKey& key,
                                              MakeForm make) {
  const std::lock_guard making(source->making_);
  Tensor elements;
  {
    const std::lock_guard lock(source->mutex_);
    for (Constant::Form& form : source->forms_) {
      if (form.key != key) continue;
      form.last_asked = ++clock_;
      return form.constant;
    }
    elements = source->source();
  }
  auto made = std::make_shared<Constant>(cache_ && !key.on_device ? cache_->form(elements, key, make) : make(elements));

  const std::lock_guard store_lock(mutex_);
  const std::lock_guard lock(source->mutex_);
  if (!source->is_in_store_) sources_.push_back(source);
  source->is_in_store_ = true;
  source->forms_.push_front({key, made, ++clock_});
  is_settled_ = false;
  return made;
}

void WeightStore::settle() {
  if (is_settled_.load(std::memory_order_relaxed) || is_settled_.exchange(true)) return;
  if (cache_) cache_->save();
  const std::lock_guard lock(mutex_);
  std::erase_if(sources_, [](const std::weak_ptr<Constant>& source) { return source.expired(); });
  // Bisects for the earliest time from which all can be kept.
  std::uint64_t earliest = 0;
  for (std::uint64_t late = clock_ + 1; earliest < late;) {
    const std::uint64_t middle = earliest == 0 ? 0 : earliest + ((late - earliest) / 2);
    if (sweep(middle, false) <= most_spare_bytes_) {
      late = middle;
    } else {
      earliest = middle + 1;
    }
  }
  sweep(earliest, true);
}

void WeightStore::free_spare() {
  const std::lock_guard lock(mutex_);
  sweep(UINT64_MAX, true);
}

std::size_t WeightStore::sweep(std::uint64_t time, bool frees) {
  std::size_t kept = 0;
  // Backwards, since a form is spare only once its own forms have gone.
  for (const std::weak_ptr<Constant>& listed : std::views::reverse(sources_)) {
    const std::shared_ptr<Constant> source = listed.lock();
    if (!source) continue;
    const std::lock_guard lock(source->mutex_);
    if (source->elements_.dtype() == DType::Undefined) continue;
    source->forms_.remove_if([&](const Constant::Form& form) {
      if (form.constant.use_count() > 1 || form.constant->has_forms()) return false;
      if (form.last_asked < time) return frees;
      kept += static_cast<std::size_t>(form.constant->size()) * dtype_size(form.constant->dtype());
      return false;
    });
  }
  return kept;
}

}  // namespace minirt::runtime
