// Names that are put together at every bind, and so must not allocate.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "minirt/dtype.hpp"

namespace minirt::runtime {

/// For minirt's own words, never a model's: one that does not fit is an internal error.
class ShortText {
 public:
  class Piece {
   public:
    Piece(const char* text) : text_(text) {}
    Piece(std::string_view text) : text_(text) {}
    Piece(const std::string& text) : text_(text) {}
    Piece(const ShortText& text) : text_(text.view()) {}
    Piece(DType dtype) : text_(dtype_name(dtype)) {}
    template <std::integral T>
    Piece(T number) : number_(static_cast<std::int64_t>(number)), is_number_(true) {}

   private:
    friend class ShortText;

    std::string_view text_;
    std::int64_t number_ = 0;
    bool is_number_ = false;
  };

  ShortText() = default;
  ShortText(const char* text) : ShortText({Piece(text)}) {}
  ShortText(const std::string& text) : ShortText({Piece(text)}) {}
  explicit ShortText(std::initializer_list<Piece> pieces);

  std::string_view view() const { return {letters_.data(), size_}; }
  bool operator==(const ShortText& other) const { return view() == other.view(); }

 private:
  std::array<char, 127> letters_;
  std::uint8_t size_ = 0;
};

/// short_text("conv_", 3, "x", 3) is "conv_3x3".
template <typename... Pieces>
ShortText short_text(const Pieces&... pieces) {
  return ShortText({ShortText::Piece(pieces)...});
}

}  // namespace minirt::runtime
