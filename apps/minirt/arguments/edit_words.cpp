#include "arguments/edit_words.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "files/paths.h"
#include "minirt/tensor_file.hpp"
#include "terminal/failure.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

/// Unlike parse_real(), this takes "inf".
std::optional<double> parse_number(const std::string& word) {
  if (word == "inf" || word == "-inf") return std::strtod(word.c_str(), nullptr);
  return parse_real(word);
}

bool is_enclosed(std::string_view word, char open, char close) {
  return word.size() >= 2 && word.front() == open && word.back() == close;
}

std::vector<std::string> list_items(std::string_view word, char separator = ',') {
  std::vector<std::string> items =
      split(is_enclosed(word, '[', ']') ? word.substr(1, word.size() - 2) : word, separator);
  for (std::string& item : items) item = std::string(trimmed(item));
  if (!items.empty() && items.back().empty() && separator == ',') items.pop_back();
  return items;
}

/// "1,2" or "[1,2.5]": integers, floats, or else nothing.
AttributeValue parse_list(const std::string& word) {
  std::vector<std::int64_t> integers;
  std::vector<float> reals;
  for (const std::string& item : list_items(word)) {
    const std::optional<double> real = parse_number(item);
    if (!real) return {};
    reals.push_back(static_cast<float>(*real));
    if (const auto integer = parse_integer(item)) integers.push_back(*integer);
  }
  return integers.size() == reals.size() ? AttributeValue(integers) : AttributeValue(reals);
}

template <typename T>
Tensor list_tensor(const std::vector<T>& values) {
  return unwrap(Tensor::copy_of({std::ssize(values)}, values));
}

std::optional<DType> parse_dtype(std::string_view name) {
  for (int number = 1; number < 32; ++number) {
    if (name == dtype_name(static_cast<DType>(number))) return static_cast<DType>(number);
  }
  return {};
}

bool is_tensor_file(const std::string& word) { return has_extension(word, ".npy") || has_extension(word, ".pb"); }

AttributeValue parse_value(const std::string& name, const std::string& word) {
  if (is_enclosed(word, '"', '"')) return word.substr(1, word.size() - 2);
  if (word.empty() || name == "info") return word;
  if (const auto integer = parse_integer(word)) return *integer;
  if (const auto real = parse_number(word)) return *real;
  if (const auto dtype = parse_dtype(word); dtype && (name == "to" || name.ends_with("type"))) {
    return static_cast<std::int64_t>(*dtype);
  }
  if (is_tensor_file(word)) return unwrap(read_tensor(word));
  AttributeValue list = parse_list(word);
  if (!std::holds_alternative<std::monostate>(list)) return list;
  return is_enclosed(word, '[', ']') ? AttributeValue(list_items(word)) : AttributeValue(word);
}

Dimension parse_dimension(const std::string& item, const std::string& word) {
  const std::optional<std::int64_t> size = item == "?" ? -1 : parse_integer(item);
  if (item.empty() || size.value_or(0) < -1 || (!size && parse_real(item))) {
    fail_usage("--shape takes sizes, symbols and ?, as in image=batch,3,224,224, not " + in_quotes(word));
  }
  return size ? Dimension(*size) : Dimension(item);
}

/// A symbol may itself hold an x, as in "1xmax_length", which shows as a change of rank.
void refuse_split_symbol(const Graph& graph, const std::string& name, const std::vector<Dimension>& shape) {
  if (std::ranges::none_of(shape, [](const Dimension& dim) { return std::holds_alternative<std::string>(dim); }))
    return;
  for (const GraphTensor& tensor : graph.tensors()) {
    if (tensor.name == name && tensor.shape && tensor.shape->size() < shape.size()) {
      fail_usage(in_quotes(name) + " has " + counted(tensor.shape->size(), "dimension") + ", and " +
                 std::to_string(shape.size()) + " are given; separate them with commas if that is meant, or if a " +
                 "symbol holds an x");
    }
  }
}

}  // namespace

EditWords::EditWords(const Graph& graph) {
  for (GraphTensor& tensor : graph.tensors()) names_.insert(std::move(tensor.name));
}

std::vector<std::string> EditWords::tensors(std::span<const std::string> words) const {
  std::vector<std::string> names;
  for (const std::string& word : words) {
    const std::vector<std::string> listed = names_.contains(word) ? std::vector{word} : split(word, ',');
    names.insert(names.end(), listed.begin(), listed.end());
  }
  return names;
}

Operation EditWords::operation(std::span<const std::string> words) const {
  const std::string& name = words.front();
  const std::size_t separator = name.find_last_of(".:");
  Operation parsed{name.substr(separator + 1)};
  if (separator != std::string::npos) parsed.domain = name.substr(0, std::min(separator, name.find("::")));
  for (const std::string& word : words.subspan(1)) {
    if (word.find('=') != std::string::npos && !names_.contains(word) && !path_exists(word)) {
      parsed.attributes.push_back(parse_attribute(word));
    } else {
      parsed.inputs.push_back(operand(word));
    }
  }
  return parsed;
}

Operand EditWords::operand(const std::string& word) const {
  const std::optional<std::int64_t> integer = parse_integer(word);
  if (names_.contains(word)) {
    if (integer)
      report("note", in_quotes(word) + " is taken as the tensor of that name; write " + word + ".0 for a number");
    return word;
  }
  if (word == "_") return "";
  if (integer) return *integer;
  if (const auto real = parse_number(word)) return *real;
  if (is_tensor_file(word)) return unwrap(read_tensor(word));
  const AttributeValue list = is_enclosed(word, '[', ']') ? parse_list(word) : AttributeValue();
  if (const auto* integers = std::get_if<std::vector<std::int64_t>>(&list)) return list_tensor(*integers);
  if (const auto* reals = std::get_if<std::vector<float>>(&list)) return list_tensor(*reals);
  return word;
}

Attribute parse_attribute(const std::string& word) {
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos || equals == 0) fail_usage("expected attribute=value, not " + in_quotes(word));
  const std::string name = word.substr(0, equals);
  return {name, parse_value(name, word.substr(equals + 1))};
}

Status declare_shape(Graph& graph, const std::string& word) {
  const std::size_t equals = word.rfind('=');
  if (equals == std::string::npos || equals == 0) fail_usage("--shape takes NAME=DIMS, not " + in_quotes(word));
  const std::string name = word.substr(0, equals);
  std::string dims = word.substr(equals + 1);
  const std::size_t colon = dims.rfind(':');
  const std::optional<DType> dtype = colon != std::string::npos ? parse_dtype(dims.substr(colon + 1)) : std::nullopt;
  if (dtype) dims.resize(colon);

  const bool has_commas = dims.find_first_of(",[") != std::string::npos;
  std::vector<Dimension> shape;
  for (const std::string& item : list_items(dims, has_commas ? ',' : 'x')) shape.push_back(parse_dimension(item, word));
  if (!has_commas && shape.size() > 1) refuse_split_symbol(graph, name, shape);
  return graph.set_shape(name, shape, dtype.value_or(DType::Undefined));
}

}  // namespace minirt::cli
