#include "core/short_text.h"

#include <charconv>
#include <cstring>

#include "ir/failure.h"

namespace minirt::runtime {

ShortText::ShortText(std::initializer_list<Piece> pieces) {
  for (const Piece& piece : pieces) {
    std::array<char, 24> digits;
    std::string_view text = piece.text_;
    if (piece.is_number_) text = {digits.data(), std::to_chars(digits.begin(), digits.end(), piece.number_).ptr};
    if (text.size() > letters_.size() - size_) ir::fail(ErrorCode::Internal, "the name ", view(), text, " is too long");
    if (!text.empty()) std::memcpy(letters_.data() + size_, text.data(), text.size());
    size_ += text.size();
  }
}

}  // namespace minirt::runtime
