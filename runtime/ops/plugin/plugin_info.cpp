// From JSON to typed attributes. This is the one file that uses nlohmann-json.
#include "ops/plugin/plugin_info.h"

#include <limits>
#include <nlohmann/json.hpp>
#include <string>

namespace minirt::runtime {
namespace {

using Json = nlohmann::json;
using ir::AttributeKind;

constexpr int kMaxDepth = 64;
constexpr int kMaxMembers = 10'000;
constexpr std::size_t kMaxNameBytes = 1024;

/// Appends the leaves of `value`. Returns false if one is neither a number nor a string.
bool collect(const Json& value, ir::Attribute& attribute) {
  if (value.is_array()) {
    return std::all_of(value.begin(), value.end(), [&](const Json& item) { return collect(item, attribute); });
  }
  if (value.is_string()) {
    attribute.strings.push_back(value.get_ref<const std::string&>());
  } else if (value.is_boolean()) {
    attribute.ints.push_back(value.get<bool>() ? 1 : 0);
    attribute.floats.push_back(value.get<bool>() ? 1 : 0);
  } else if (value.is_number()) {
    const bool too_large =
        value.is_number_unsigned() && value.get<std::uint64_t>() > std::numeric_limits<int64_t>::max();
    if (value.is_number_integer() && !too_large) attribute.ints.push_back(value.get<int64_t>());
    attribute.floats.push_back(static_cast<float>(value.get<double>()));
  }
  return value.is_primitive() && !value.is_null();
}

void add_value(const std::string& name, const Json& value, Attributes& attributes) {
  ir::Attribute attribute;
  attribute.name = name;
  if (!collect(value, attribute) || (!attribute.strings.empty() && !attribute.floats.empty())) return;
  if (!attribute.strings.empty()) {
    attribute.kind = value.is_array() ? AttributeKind::Strings : AttributeKind::String;
  } else if (attribute.ints.size() == attribute.floats.size()) {
    attribute.kind = value.is_array() ? AttributeKind::Ints : AttributeKind::Int;
    attribute.floats.clear();
  } else {
    attribute.kind = value.is_array() ? AttributeKind::Floats : AttributeKind::Float;
    attribute.ints.clear();
  }
  attributes.set(std::move(attribute));
}

void add_members(const std::string& prefix, const Json& object, Attributes& attributes) {
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
    const std::string name = prefix + key;
    require(name.size() <= kMaxNameBytes, "a name in its info is longer than the limit of ", kMaxNameBytes, " bytes");
    if (value.is_object()) {
      add_members(name + ".", value, attributes);
    } else {
      add_value(name, value, attributes);
    }
  }
}

}  // namespace

Attributes parse_plugin_info(std::string_view info) {
  // The check keeps no values and does not recurse, so text that is not JSON meets no limit.
  const std::size_t start = info.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos || info[start] != '{' || !Json::accept(info.begin(), info.end())) return {};

  int members = 0;
  const auto check_limits = [&members](int depth, Json::parse_event_t event, const Json& /*value*/) {
    require(depth <= kMaxDepth, "its info is nested deeper than the limit of ", kMaxDepth, " levels");
    members += event == Json::parse_event_t::key ? 1 : 0;
    require(members <= kMaxMembers, "its info has more than the limit of ", kMaxMembers, " members");
    return true;
  };
  Attributes attributes;
  add_members("", Json::parse(info.begin(), info.end(), check_limits), attributes);
  return attributes;
}

Attributes plugin_attributes(const Attributes& node) {
  Attributes attributes = parse_plugin_info(node.get_string("info", ""));
  for (const ir::Attribute& attribute : node) {
    if (attribute.name != "name" && attribute.name != "info") attributes.set(attribute);
  }
  return attributes;
}

}  // namespace minirt::runtime
