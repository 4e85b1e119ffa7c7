#include "core/settings.h"

#include <algorithm>
#include <bit>

namespace minirt::runtime {

ir::Attribute Setting::to_attribute() const {
  if (kind_ == Kind::Int) return {name_, integer_};
  if (kind_ == Kind::Float) return {name_, real_};
  if (kind_ == Kind::String) return {name_, text_};
  return {name_, list_};
}

bool Setting::equals(const ir::Attribute& attribute) const {
  if (attribute.kind != kind_ || attribute.name != name_) return false;
  if (kind_ == Kind::Int) return attribute.ints[0] == integer_;
  if (kind_ == Kind::Float) return std::bit_cast<int>(attribute.floats[0]) == std::bit_cast<int>(real_);
  if (kind_ == Kind::String) return attribute.strings[0] == text_;
  return std::ranges::equal(attribute.ints, list_);
}

Attributes Settings::to_attributes() const {
  Attributes attributes = held_ != nullptr ? *held_ : Attributes();
  for (const Setting& setting : listed_) attributes.set(setting.to_attribute());
  return attributes;
}

bool Settings::equal(const Attributes& attributes) const {
  return held_ != nullptr ? *held_ == attributes : std::ranges::equal(listed_, attributes, &Setting::equals);
}

}  // namespace minirt::runtime
