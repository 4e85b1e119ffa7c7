// Builds messages from strings, numbers, types and shapes.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "minirt/dtype.hpp"

namespace minirt::platform {

/// One part of a message. It only refers to its text, and is formatted when the message is needed.
class TextPiece {
 public:
  TextPiece(const char* text) : TextPiece(std::string_view(text)) {}
  TextPiece(const std::string& text) : TextPiece(std::string_view(text)) {}
  TextPiece(std::string_view text) : kind_(Kind::Text), text_(text) {}
  TextPiece(DType dtype) : TextPiece(dtype_name(dtype)) {}
  TextPiece(double number) : kind_(Kind::Real), real_(number) {}
  template <std::integral T>
  TextPiece(T number) : kind_(Kind::Integer), integer_(static_cast<std::int64_t>(number)) {}
  /// A shape or a list of integers, written "[1,3,-1]".
  template <std::convertible_to<std::span<const std::int64_t>> List>
  TextPiece(const List& list) : kind_(Kind::List), list_(list) {}

  /// A name, written in single quotes.
  static TextPiece quoted(std::string_view name) {
    TextPiece piece(name);
    piece.kind_ = Kind::Quoted;
    return piece;
  }

  void append_to(std::string& message) const;

 private:
  enum class Kind : std::uint8_t { Text, Quoted, Integer, Real, List };

  Kind kind_;
  union {
    std::string_view text_;
    std::int64_t integer_;
    double real_;
    std::span<const std::int64_t> list_;
  };
};

std::string join_text(std::initializer_list<TextPiece> pieces);

/// text("axis ", 3, " of ", shape) is "axis 3 of [2,2]".
template <typename... Pieces>
std::string text(const Pieces&... pieces) {
  return join_text({TextPiece(pieces)...});
}

/// "512 B", "3.2 MB", "4.0 TB".
std::string describe_bytes(double bytes);

}  // namespace minirt::platform
