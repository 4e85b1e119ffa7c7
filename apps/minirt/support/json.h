// Writes JSON.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace minirt::cli {

/// Json::object({{"runs", 3}, {"shape", Json::array({1, 3})}}).text()
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  /// null
  Json() = default;
  Json(bool value) : text_(value ? "true" : "false") {}
  template <std::integral T>
  Json(T value) : text_(std::to_string(value)) {}
  /// One that is not finite becomes null.
  Json(double value);
  /// Bytes that are not UTF-8 become U+FFFD.
  Json(std::string_view value);
  Json(const std::string& value) : Json(std::string_view(value)) {}
  Json(const char* value) : Json(std::string_view(value)) {}

  /// With this many decimals however large it is, where the constructor keeps nine digits. It must be finite.
  static Json fixed(double value, int decimals);
  static Json array(const std::vector<Json>& items);
  static Json object(const Members& members);

  /// On one line.
  const std::string& text() const { return text_; }

 private:
  static Json enclosing(char open, const std::vector<std::string>& parts, char close);

  std::string text_ = "null";
};

}  // namespace minirt::cli
