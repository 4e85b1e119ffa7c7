// Names from a model may hold any bytes. This tells which of them are text.
#pragma once

#include <cstddef>
#include <string_view>

namespace minirt::platform {

/// The bytes in the character that `text` starts with, or 0 if that is not valid UTF-8.
std::size_t utf8_length(std::string_view text);

/// The same, but 0 as well for what would steer a terminal or break a drawing: a control character, a mark that
/// changes the writing direction, or a noncharacter.
std::size_t printable_length(std::string_view text);

}  // namespace minirt::platform
