// The attributes that an expansion gives to one of its parts. They are written out again at every bind, so they only
// refer to their values.
#pragma once

#include <concepts>
#include <initializer_list>
#include <span>
#include <string_view>

#include "core/ir_names.h"

namespace minirt::runtime {

class Setting {
 public:
  template <std::integral T>
  Setting(std::string_view name, T value) : name_(name), kind_(Kind::Int), integer_(static_cast<int64_t>(value)) {}
  Setting(std::string_view name, float value) : name_(name), kind_(Kind::Float), real_(value) {}
  Setting(std::string_view name, std::string_view value) : name_(name), kind_(Kind::String), text_(value) {}
  Setting(std::string_view name, std::span<const int64_t> values) : name_(name), kind_(Kind::Ints), list_(values) {}

  ir::Attribute to_attribute() const;
  bool equals(const ir::Attribute& attribute) const;

 private:
  using Kind = ir::AttributeKind;

  std::string_view name_;
  Kind kind_;
  int64_t integer_ = 0;
  float real_ = 0;
  std::string_view text_;
  std::span<const int64_t> list_;
};

/// A parameter's type: {{"axis", 1}, {"perm", order}}, or Attributes that the operator holds.
class Settings {
 public:
  Settings() = default;
  Settings(std::initializer_list<Setting> listed) : listed_(listed.begin(), listed.size()) {}
  Settings(const Attributes& held) : held_(&held) {}

  Attributes to_attributes() const;
  /// Whether to_attributes() would give these.
  bool equal(const Attributes& attributes) const;

 private:
  std::span<const Setting> listed_;
  const Attributes* held_ = nullptr;
};

}  // namespace minirt::runtime
