// Literals and identifiers.
#include "scaffold/source_text.h"

#include <algorithm>

#include "terminal/text.h"

namespace minirt::cli {
namespace {

bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

}  // namespace

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  while (!text.empty()) {
    const std::string_view character = text.substr(0, std::max<std::size_t>(utf8_length(text), 1));
    if (printable(character) != character) {
      // Unlike a hexadecimal escape, an octal one ends after three digits.
      for (const unsigned char byte : character) literal += format("\\%03o", byte);
    } else {
      const bool starts_trigraph = character == "?" && literal.back() == '?';
      literal.append(character == "\"" || character == "\\" || starts_trigraph ? "\\" : "").append(character);
    }
    text.remove_prefix(character.size());
  }
  return literal + '"';
}

std::string snake_case(std::string_view name, std::string_view fallback) {
  constexpr std::size_t kLongest = 40;
  std::string words;
  char previous = ' ';
  for (const char letter : name) {
    const auto is_kept = [](char any) { return is_lower(any) || is_upper(any) || is_digit(any); };
    if (is_kept(letter) && words.size() < kLongest) {
      if (!words.empty() && (!is_kept(previous) || (is_lower(previous) && is_upper(letter)))) words += '_';
      words += letter;
    }
    previous = letter;
  }
  if (words.empty()) return std::string(fallback);
  return (is_digit(words[0]) ? std::string(fallback) + '_' : "") + lower_case(words);
}

std::string camel_case(std::string_view snake) {
  std::string name;
  for (std::string& word : split(snake, '_')) {
    if (!word.empty() && is_lower(word[0])) word[0] += 'A' - 'a';
    name += word;
  }
  return name;
}

std::string claim_name(const std::string& name, std::set<std::string>& taken) {
  std::string claimed = name;
  for (int number = 2; !taken.insert(claimed).second; ++number) claimed = name + format("_%d", number);
  return claimed;
}

}  // namespace minirt::cli
