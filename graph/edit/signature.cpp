#include "edit/signature.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <optional>
#include <utility>

#include "edit/refusal.h"
#include "ir/model.h"
#include "passes/queries.h"

namespace minirt::edit {
namespace {

using Kind = ir::AttributeKind;

/// list_standard_operators.py describes the format.
constexpr std::string_view kStandardOperators =
#include "edit/standard_operators.inc"
    ;

/// The same for the custom operators that are built in. They may have further attributes.
constexpr std::string_view kCustomOperators = "Plugin 1||||info:s name:s\nRequant 1||||scale:f shift:i\n";

/// Both in the order of AttributeKind.
constexpr std::string_view kKindLetters = "ifstIFS";
constexpr std::array kKindNames{"an integer",         "a number",          "a string",         "a tensor",
                                "a list of integers", "a list of numbers", "a list of strings"};

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

std::uint64_t leading_number(std::string_view text, int base) {
  return std::strtoull(std::string(text).c_str(), nullptr, base);
}

std::vector<Parameter> read_parameters(std::string_view words, const std::vector<AllowedTypes>& variables) {
  std::vector<Parameter> parameters;
  while (!words.empty()) {
    std::string_view word = take_until(words, ' ');
    const std::string_view name = take_until(word, ':');
    const auto has = [&](const char* marks) { return word.find_first_of(marks) != std::string_view::npos; };
    const std::size_t variable = leading_number(word, 10);
    parameters.push_back({name, variable, variables.at(variable), has("?*"), has("+*"), has("~")});
  }
  return parameters;
}

/// Schemas give ranks only in words, but name their inputs alike.
int rank_by_name(std::string_view op_type, std::string_view input) {
  constexpr std::string_view kScalars =
      "axis delta dft_length frame_length frame_step limit ratio start training_mode BlackmanWindow.size "
      "HammingWindow.size HannWindow.size";
  constexpr std::string_view kLists =
      "axes batch_indices block_shape ends image_shape pads repeats scales sequence_lens shape sizes starts steps "
      "write_indices Compress.condition ConstantOfShape.input ImageDecoder.encoded_stream Split.split TopK.K";
  const auto is_in = [&](std::string_view names) {
    return passes::lists(names, input) || passes::lists(names, ir::text(op_type, ".", input));
  };
  if (is_in(kScalars)) return 0;
  return is_in(kLists) ? 1 : -1;
}

int lower_case(unsigned char letter) { return std::tolower(letter); }

/// Fills in what `table` lists for the operator at `opset`. False if it does not know the operator.
bool find_fields(std::string_view table, std::string_view op_type, int opset, Signature::Fields& fields) {
  bool is_found = false;
  bool is_withdrawn = false;
  for (std::string_view name; !table.empty();) {
    std::string_view line = take_until(table, '\n');
    if (const std::string_view head = take_until(line, ' '); !head.empty()) name = head;
    if (!std::ranges::equal(name, op_type, {}, lower_case, lower_case)) continue;
    if (name != op_type) refuse("there is no operator '", op_type, "'; it is written ", name);
    const int since = static_cast<int>(leading_number(take_until(line, '|'), 10));
    if (since > opset && !is_found) refuse(op_type, " needs opset ", since, ", but the model has opset ", opset);
    if (since > opset) break;
    is_found = true;
    is_withdrawn = line.empty();
    for (std::string_view& field : fields) {
      if (const std::string_view text = take_until(line, '|'); text != "=") field = text;
    }
  }
  if (is_withdrawn) refuse("opset ", opset, " no longer has ", op_type);
  return is_found;
}

std::vector<std::string> split_at_commas(std::string_view text) {
  std::vector<std::string> items;
  while (!text.empty()) items.emplace_back(take_until(text, ','));
  return items;
}

/// Changes nothing, and returns false, where that would lose something.
bool convert(ir::Attribute& attribute, Kind kind) {
  const Kind from = attribute.kind;
  const bool becomes_list = (from == Kind::Int && kind == Kind::Ints) || (from == Kind::Float && kind == Kind::Floats);
  if (kind == Kind::Strings && from == Kind::String) {
    attribute.strings = split_at_commas(attribute.strings.front());
  } else if ((from == Kind::Int && (kind == Kind::Float || kind == Kind::Floats)) ||
             (from == Kind::Ints && kind == Kind::Floats)) {
    attribute.floats.assign(attribute.ints.begin(), attribute.ints.end());
    attribute.ints.clear();
  } else if (kind == Kind::Tensor && (from == Kind::Ints || from == Kind::Floats)) {
    const std::vector<double> reals(attribute.floats.begin(), attribute.floats.end());
    attribute = {attribute.name, from == Kind::Ints
                                     ? ir::Tensor::int64_list(attribute.ints)
                                     : ir::Tensor::from_doubles(DType::Float32, {std::ssize(reals)}, reals)};
  } else if (from != kind && !becomes_list) {
    return false;
  }
  attribute.kind = kind;
  return true;
}

}  // namespace

bool AllowedTypes::contains(DType dtype) const {
  const auto number = static_cast<std::uint32_t>(dtype);
  return number < 64 && (tensors >> number & 1U) != 0;
}

bool AllowedTypes::contains(const ir::ValueType& type) const {
  if (type.kind == ir::ValueKind::Tensor) return contains(type.dtype);
  return type.kind == ir::ValueKind::Sequence ? sequences : optionals;
}

std::string AllowedTypes::describe() const {
  std::vector<std::string_view> names;
  for (int number = 1; number < 64; ++number) {
    const auto dtype = static_cast<DType>(number);
    if (contains(dtype) && (dtype_size(dtype) != 0 || names.empty())) names.emplace_back(dtype_name(dtype));
  }
  if (sequences) names.emplace_back("a sequence");
  if (optionals) names.emplace_back("an optional");
  std::string text;
  for (const std::string_view& name : names)
    text += ir::text(text.empty() ? "" : &name == &names.back() ? " or " : ", ", name);
  return text;
}

const Parameter* parameter_at(const std::vector<Parameter>& parameters, std::size_t index) {
  if (index < parameters.size()) return &parameters[index];
  return !parameters.empty() && parameters.back().repeats ? &parameters.back() : nullptr;
}

bool is_standard_operator(std::string_view op_type) {
  if (op_type.empty()) return false;
  return kStandardOperators.starts_with(ir::text(op_type, " ")) ||
         kStandardOperators.find(ir::text("\n", op_type, " ")) != std::string_view::npos;
}

Signature::Signature(std::string_view domain, std::string_view op_type, int opset)
    : op_type_(op_type), description_(ir::text(op_type, " at opset ", opset)) {
  if (op_type.empty()) refuse("no operator is named");
  if (!domain.empty() || opset > ir::kLatestOpset) return;
  Fields fields;
  is_custom_ = !find_fields(kStandardOperators, op_type, opset, fields);
  if (is_custom_) find_fields(kCustomOperators, op_type, opset, fields);
  read_fields(fields);
}

void Signature::read_fields(const Fields& fields) {
  const auto& [inputs, outputs, types, attributes] = fields;
  std::vector<AllowedTypes> variables;
  for (std::string_view words = types; !words.empty();) {
    const std::string_view word = take_until(words, ' ');
    variables.push_back({leading_number(word, 16), word.ends_with("+s"), word.find("+o") != std::string_view::npos});
  }
  inputs_ = read_parameters(inputs, variables);
  for (Parameter& input : inputs_) input.rank = rank_by_name(op_type_, input.name);
  outputs_ = read_parameters(outputs, variables);
  for (std::string_view words = attributes; !words.empty();) {
    std::string_view word = take_until(words, ' ');
    const std::string_view name = take_until(word, ':');
    const std::size_t kind = kKindLetters.find(word.front());
    attributes_.push_back(
        {name, kind < kKindLetters.size() ? static_cast<Kind>(kind) : Kind::Opaque, word.ends_with('!')});
  }
}

const AttributeEntry* Signature::find(std::string_view name) const {
  const auto found = std::ranges::find(attributes_, name, &AttributeEntry::name);
  return found != attributes_.end() ? &*found : nullptr;
}

bool Signature::accepts(const ir::Attribute& attribute) const {
  const AttributeEntry* entry = find(attribute.name);
  return entry != nullptr ? entry->kind == attribute.kind : is_custom_;
}

ir::Attribute Signature::conform(ir::Attribute attribute, const ir::Attribute* old) const {
  if (attribute.name.empty()) refuse("an attribute needs a name");
  const AttributeEntry* entry = find(attribute.name);
  if (entry == nullptr && is_custom_) {
    if (old != nullptr) convert(attribute, old->kind);
    return attribute;
  }
  if (entry == nullptr) {
    std::string names;
    for (const AttributeEntry& other : attributes_) names += ir::text(names.empty() ? "" : ", ", other.name);
    refuse(description_, " has no attribute '", attribute.name, "'; it has ", names.empty() ? "none" : names);
  }
  if (entry->kind == Kind::Opaque) refuse("attribute '", attribute.name, "' is of a kind that cannot be set");
  if (!convert(attribute, entry->kind)) {
    refuse("attribute '", attribute.name, "' must be ", kKindNames[static_cast<std::size_t>(entry->kind)]);
  }
  return attribute;
}

}  // namespace minirt::edit
