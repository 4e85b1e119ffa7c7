// Puts names from a model into generated code, where they must stay text.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace minirt::cli {

/// A C++ string literal of exactly these bytes. It is safe in a comment too, even at the end of a line.
std::string string_literal(std::string_view text);

/// "upsample_2x" for "/Upsample.2x": ASCII letters and digits, in words. `fallback` comes first if that does not
/// start with a letter. It may still be a keyword, so give it a prefix or a suffix.
std::string snake_case(std::string_view name, std::string_view fallback);
/// "Upsample2x" for "upsample_2x".
std::string camel_case(std::string_view snake);

/// Gives `name`, with a number after it if it is in `taken` already, and adds the result to `taken`.
std::string claim_name(const std::string& name, std::set<std::string>& taken);

}  // namespace minirt::cli
