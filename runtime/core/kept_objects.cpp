#include "core/kept_objects.h"

#include "ir/shape.h"

namespace minirt::runtime {

void KeptObjects::Place::clear() {
  if (destroy != nullptr) std::exchange(destroy, nullptr)(memory.get());
}

KeptObjects::~KeptObjects() {
  rewind();
  for (Place& place : reused_.all) place.clear();
}

void KeptObjects::rewind() {
  while (kept_.taken > 0) kept_.all[--kept_.taken].clear();
  reused_.taken = tables_taken_ = 0;
}

KeptObjects::Place& KeptObjects::next_place(Places& places, std::size_t size, const void* type) {
  if (places.taken == places.all.size()) places.all.emplace_back();
  Place& place = places.all[places.taken++];
  if (std::exchange(place.type, type) != type) place.clear();
  if (size > place.size) {
    place.memory = std::make_unique_for_overwrite<std::byte[]>(size);
    place.size = size;
  }
  return place;
}

std::byte* KeptObjects::next_table(std::int64_t count, std::size_t element_size) {
  if (tables_taken_ == tables_.size()) tables_.emplace_back();
  return tables_[tables_taken_++].reserve(ir::checked_multiply(count, static_cast<std::int64_t>(element_size)));
}

std::size_t KeptObjects::bytes() const {
  std::size_t total = 0;
  for (const Places* places : {&kept_, &reused_}) {
    for (const Place& place : places->all) total += sizeof place + place.size;
  }
  return total;
}

}  // namespace minirt::runtime
