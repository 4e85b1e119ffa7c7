#include "support/text_scanner.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <vector>

#include "ir/dtype.h"
#include "support/numbers.h"

namespace minirt::test {
namespace {

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("_./+-?").find(c) != std::string::npos;
}

DType find_dtype(std::string_view name) {
  for (int number = 1; number < 32; ++number) {
    if (name == dtype_name(static_cast<DType>(number))) return static_cast<DType>(number);
  }
  return DType::Undefined;
}

std::uint64_t hash(std::string_view text) {
  std::uint64_t sum = 0;
  for (const char c : text) sum = (sum + static_cast<unsigned char>(c)) * 0x9e3779b97f4a7c15U;
  return sum;
}

}  // namespace

char TextScanner::peek() {
  while (position_ < text_.size()) {
    const char next = text_[position_];
    if (next != '#' && std::isspace(static_cast<unsigned char>(next)) == 0) return next;
    position_ = next == '#' ? std::min(text_.find('\n', position_), text_.size()) : position_ + 1;
  }
  return 0;
}

bool TextScanner::accept(char symbol) {
  if (peek() != symbol) return false;
  ++position_;
  return true;
}

void TextScanner::expect(char symbol) {
  if (!accept(symbol)) fail(std::string("expected ") + symbol);
}

bool TextScanner::at_line_end() const {
  const std::size_t next = text_.find_first_not_of(' ', position_);
  return next == std::string::npos || !is_word_character(text_[next]);
}

char TextScanner::peek_after_word() const {
  TextScanner ahead = *this;
  ahead.word();
  return ahead.peek();
}

std::string TextScanner::word() {
  if (!is_word_character(peek())) fail("expected a name or a number");
  const std::size_t start = position_;
  while (position_ < text_.size() && is_word_character(text_[position_])) ++position_;
  return std::string(text_.substr(start, position_ - start));
}

std::string TextScanner::quoted() {
  expect('"');
  std::string contents;
  for (; position_ < text_.size() && text_[position_] != '"'; ++position_) {
    if (text_[position_] == '\\' && position_ + 1 < text_.size()) ++position_;
    contents += text_[position_];
  }
  expect('"');
  return contents;
}

bool TextScanner::at_tensor_literal() const {
  TextScanner ahead = *this;
  return is_word_character(ahead.peek()) && find_dtype(ahead.word()) != DType::Undefined && ahead.peek() == '[';
}

ir::Declaration TextScanner::type() {
  const std::string name = word();
  if (accept('<')) {
    const ir::ValueType inner = type().type;
    expect('>');
    const auto optional =
        inner.kind == ir::ValueKind::Sequence ? ir::ValueKind::OptionalSequence : ir::ValueKind::OptionalTensor;
    return {.type = {.dtype = inner.dtype, .kind = name == "sequence" ? ir::ValueKind::Sequence : optional}};
  }
  ir::Declaration declaration{.type = {find_dtype(name)}};
  if (declaration.type.dtype == DType::Undefined) fail("unknown type " + name);
  if (!accept('[')) return declaration;
  ir::Shape shape;
  list(']', [&] {
    const std::string dim = word();
    shape.push_back(is_integer(dim) ? to_integer(dim) : ir::kUnknown);
    declaration.dimension_names.push_back(is_integer(dim) || dim == "?" ? "" : dim);
  });
  declaration.type.shape = shape;
  return declaration;
}

ir::Tensor TextScanner::elements(const ir::ValueType& type, std::string_view seed) {
  if (!type.shape) fail("a tensor needs a shape");
  if (!accept('{')) return random_elements(type, seed);
  const bool is_real = ir::kFloats.contains(type.dtype);
  std::vector<double> reals;
  std::vector<std::int64_t> integers;
  list('}', [&] { is_real ? reals.push_back(to_real(word())) : integers.push_back(to_integer(word())); });
  return is_real ? ir::Tensor::from_doubles(type.dtype, *type.shape, reals)
                 : ir::Tensor::from_integers(type.dtype, *type.shape, integers);
}

ir::Tensor TextScanner::random_elements(const ir::ValueType& type, std::string_view seed) {
  if (word() != "random") fail("expected { or random");
  const bool is_real = ir::kFloats.contains(type.dtype);
  double low = is_real || ir::kSignedIntegers.contains(type.dtype) ? -1 : 0;
  double high = 1;
  if (accept('(')) {
    low = to_real(word());
    expect(',');
    high = to_real(word());
    expect(')');
  }
  Random random(hash(seed));
  std::vector<double> values(ir::size_in_bytes(DType::UInt8, *type.shape));
  for (double& value : values) {
    value = is_real ? double{random.real(low, high)} : static_cast<double>(random.integer(low, high));
  }
  return ir::Tensor::from_doubles(type.dtype, *type.shape, values);
}

ir::Tensor TextScanner::tensor_literal() {
  const std::string seed = ir::text(text_, position_);
  return elements(type().type, seed);
}

bool TextScanner::is_integer(std::string_view word) {
  return word.find_first_not_of("+-0123456789") == std::string::npos;
}

std::int64_t TextScanner::to_integer(const std::string& word) const {
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  if (!is_integer(word)) fail("expected an integer, got " + word);
  return static_cast<std::int64_t>(std::strtoull(word.c_str(), nullptr, 10));  // Negative numbers wrap round.
}

double TextScanner::to_real(const std::string& word) const {
  char* end = nullptr;
  const double value = std::strtod(word.c_str(), &end);
  if (*end != 0) fail("expected a number, got " + word);
  return value;
}

void TextScanner::fail(std::string_view problem) const {
  ir::fail(ErrorCode::Internal, "graph text: ", problem, " before \"", text_.substr(position_, 40), "\"");
}

}  // namespace minirt::test
