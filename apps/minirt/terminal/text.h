// Strings for the terminal. A name from a model may hold any bytes, so it is shown only through printable().
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/text.h"
#include "platform/utf8.h"

namespace minirt::cli {

using platform::describe_bytes;
using platform::utf8_length;

/// Control characters, marks that reverse the writing direction, and bytes that are not UTF-8 become \xNN.
std::string printable(std::string_view text);
/// printable(), in single quotes.
std::string in_quotes(std::string_view text);

[[gnu::format(printf, 1, 2)]] std::string format(const char* pattern, ...);
/// "1 node", "2 nodes".
std::string counted(std::size_t count, std::string_view noun);

std::string join(const std::vector<std::string>& items, std::string_view separator);
/// Empty text has no items.
std::vector<std::string> split(std::string_view text, char separator);
std::string_view trimmed(std::string_view text);
std::string lower_case(std::string text);

/// Nothing unless all of `text` is a finite number.
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);

/// Writes results to stdout.
void print(std::string_view text);
/// Writes "`kind`: `message`" to stderr, made printable. Further lines are indented.
void report(std::string_view kind, std::string_view message);

}  // namespace minirt::cli
