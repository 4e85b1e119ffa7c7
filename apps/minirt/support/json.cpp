// Each value is held as its finished text.
#include "support/json.h"

#include <algorithm>
#include <cmath>

#include "support/text.h"

namespace minirt::cli {
namespace {

/// For one valid character. What a terminal would act on is escaped too.
std::string escaped(std::string_view character) {
  if (character == "\"" || character == "\\") return std::string("\\").append(character);
  if (printable(character) == character) return std::string(character);
  unsigned code =
      static_cast<unsigned char>(character[0]) & (character.size() == 1 ? 0x7fU : 0x7fU >> character.size());
  for (const unsigned char byte : character.substr(1)) code = (code << 6U) | (byte & 0x3fU);
  return format("\\u%04x", code);
}

}  // namespace

Json::Json(double value) : text_(std::isfinite(value) ? format("%.9g", value) : "null") {}

Json::Json(std::string_view value) : text_("\"") {
  while (!value.empty()) {
    const std::size_t length = utf8_length(value);
    text_ += length == 0 ? "\\ufffd" : escaped(value.substr(0, length));
    value.remove_prefix(std::max<std::size_t>(length, 1));
  }
  text_ += '"';
}

Json Json::fixed(double value, int decimals) {
  Json json;
  json.text_ = format("%.*f", decimals, value);
  return json;
}

Json Json::array(const std::vector<Json>& items) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const Json& item : items) parts.push_back(item.text_);
  return enclosing('[', parts, ']');
}

Json Json::object(const Members& members) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : members) parts.push_back(Json(key).text_ + ": " + value.text_);
  return enclosing('{', parts, '}');
}

Json Json::enclosing(char open, const std::vector<std::string>& parts, char close) {
  Json json;
  json.text_ = open + join(parts, ", ") + close;
  return json;
}

}  // namespace minirt::cli
