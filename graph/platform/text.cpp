#include "platform/text.h"

#include <array>
#include <cstdio>

namespace minirt::platform {
namespace {

std::string format_real(const char* format, double number) {
  std::array<char, 48> buffer{};
  std::snprintf(buffer.data(), buffer.size(), format, number);
  return buffer.data();
}

}  // namespace

void TextPiece::append_to(std::string& message) const {
  switch (kind_) {
    case Kind::Text:
      message += text_;
      break;
    case Kind::Quoted:
      message.append("'").append(text_).append("'");
      break;
    case Kind::Integer:
      message += std::to_string(integer_);
      break;
    case Kind::Real:
      message += format_real("%g", real_);
      break;
    case Kind::List:
      message += '[';
      for (std::size_t i = 0; i < list_.size(); ++i) {
        if (i > 0) message += ',';
        message += std::to_string(list_[i]);
      }
      message += ']';
      break;
  }
}

std::string join_text(std::initializer_list<TextPiece> pieces) {
  std::string message;
  for (const TextPiece& piece : pieces) piece.append_to(message);
  return message;
}

std::string describe_bytes(double bytes) {
  static constexpr std::array kUnits{"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  std::size_t unit = 0;
  for (; bytes >= 1000 && unit + 1 < kUnits.size(); ++unit) bytes /= 1000;
  return text(format_real(unit == 0 ? "%.0f" : "%.1f", bytes), " ", kUnits[unit]);
}

}  // namespace minirt::platform
