// The words, types and tensor literals of graphs written as text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "ir/graph.h"

namespace minirt::test {

/// Every call skips blanks and comments first. Line ends count as blanks too, so statements end by their form.
class TextScanner {
 public:
  explicit TextScanner(std::string_view text) : text_(text) {}

  /// The next character, or 0 at the end.
  char peek();
  bool accept(char symbol);
  void expect(char symbol);
  /// Whether only a semicolon, a comment or the end of the line comes next.
  bool at_line_end() const;
  /// The character that follows the next word.
  char peek_after_word() const;

  /// A name or a number.
  std::string word();
  std::string quoted();
  bool at_tensor_literal() const;

  /// "float32[1,?,N]", "float32", "sequence<float32>".
  ir::Declaration type();
  /// "{1,2}" or "random(0, 1)".
  ir::Tensor elements(const ir::ValueType& type, std::string_view seed);
  ir::Tensor tensor_literal();

  /// Calls `read_item` for each item of a comma-separated list whose opening bracket has been read.
  template <typename Function>
  void list(char closing, const Function& read_item) {
    while (!accept(closing)) {
      read_item();
      if (peek() != closing) expect(',');
    }
  }

  static bool is_integer(std::string_view word);
  std::int64_t to_integer(const std::string& word) const;
  double to_real(const std::string& word) const;

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  ir::Tensor random_elements(const ir::ValueType& type, std::string_view seed);

  std::string_view text_;
  std::size_t position_ = 0;
};

}  // namespace minirt::test
