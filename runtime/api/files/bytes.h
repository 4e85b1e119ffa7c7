// Little-endian fields in the bytes of a file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/ir_names.h"

namespace minirt::runtime {

/// Fails because of what a tensor file holds.
template <typename... Pieces>
[[noreturn]] void fail_on_file(const Pieces&... message) {
  fail(ErrorCode::InvalidArgument, message...);
}

/// Reads forward, and fails where the file ends too early.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes, std::uint64_t start = 0) : rest_(bytes) { take(start); }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) fail_on_file("the file is truncated or damaged");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  /// An unsigned integer of `width` bytes.
  std::uint64_t number(std::size_t width) {
    const std::string_view field = take(width);
    std::uint64_t value = 0;
    for (std::size_t i = width; i-- > 0;) value = (value << 8U) | static_cast<unsigned char>(field[i]);
    return value;
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

inline void append_number(std::string& bytes, std::uint64_t value, std::size_t width) {
  for (std::size_t i = 0; i < width; ++i) bytes.push_back(static_cast<char>(value >> (8 * i)));
}

}  // namespace minirt::runtime
