#include "edit/signature.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <optional>
#include <utility>

#include "edit/refusal.h"
#include "ir/model.h"

namespace minirt::edit {
namespace {

using Kind = ir::AttributeKind;

/// A line for each opset at which an operator's attributes changed: "Clip 6 max:f min:f". "-" withdraws the operator.
constexpr std::string_view kStandardOperators =
#include "edit/standard_operators.inc"
    ;

/// The same for the custom operators that are built in. They may have further attributes.
constexpr std::string_view kCustomOperators = "Plugin 1 info:s name:s\nRequant 1 scale:f shift:i\n";

/// Both in the order of AttributeKind.
constexpr std::string_view kKindLetters = "ifstIFS";
constexpr std::array kKindNames{"an integer",         "a number",          "a string",         "a tensor",
                                "a list of integers", "a list of numbers", "a list of strings"};

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

int lower_case(unsigned char letter) { return std::tolower(letter); }

/// What `table` lists for the operator at `opset`, or nothing if it does not know the operator.
std::optional<std::string_view> find_line(std::string_view table, std::string_view op_type, int opset) {
  std::optional<std::string_view> found;
  while (!table.empty()) {
    std::string_view line = take_until(table, '\n');
    const std::string_view name = take_until(line, ' ');
    if (!std::ranges::equal(name, op_type, {}, lower_case, lower_case)) continue;
    if (name != op_type) refuse("there is no operator '", op_type, "'; it is written ", name);
    const int since = static_cast<int>(std::strtol(std::string(take_until(line, ' ')).c_str(), nullptr, 10));
    if (since > opset && !found) refuse(op_type, " needs opset ", since, ", but the model has opset ", opset);
    if (since <= opset) found = line;
  }
  if (found == "-") refuse("opset ", opset, " no longer has ", op_type);
  return found;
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
  } else if (from != kind && !becomes_list) {
    return false;
  }
  attribute.kind = kind;
  return true;
}

}  // namespace

Signature::Signature(std::string_view domain, std::string_view op_type, int opset)
    : description_(ir::text(op_type, " at opset ", opset)) {
  if (op_type.empty()) refuse("no operator is named");
  if (!domain.empty() || opset > ir::kLatestOpset) return;
  const std::optional<std::string_view> standard = find_line(kStandardOperators, op_type, opset);
  is_custom_ = !standard;
  read_entries(standard ? *standard : find_line(kCustomOperators, op_type, opset).value_or(""));
}

void Signature::read_entries(std::string_view words) {
  while (!words.empty()) {
    std::string_view word = take_until(words, ' ');
    const std::string_view name = take_until(word, ':');
    const std::size_t kind = kKindLetters.find(word);
    entries_.push_back({name, kind < kKindLetters.size() ? static_cast<Kind>(kind) : Kind::Opaque});
  }
}

const Signature::Entry* Signature::find(std::string_view name) const {
  const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& e) { return e.name == name; });
  return found != entries_.end() ? &*found : nullptr;
}

bool Signature::accepts(const ir::Attribute& attribute) const {
  const Entry* entry = find(attribute.name);
  return entry != nullptr ? entry->kind == attribute.kind : is_custom_;
}

ir::Attribute Signature::conform(ir::Attribute attribute, const ir::Attribute* old) const {
  if (attribute.name.empty()) refuse("an attribute needs a name");
  const Entry* entry = find(attribute.name);
  if (entry == nullptr && is_custom_) {
    if (old != nullptr) convert(attribute, old->kind);
    return attribute;
  }
  if (entry == nullptr) {
    std::string names;
    for (const Entry& other : entries_) names += ir::text(names.empty() ? "" : ", ", other.name);
    refuse(description_, " has no attribute '", attribute.name, "'; it has ", names.empty() ? "none" : names);
  }
  if (entry->kind == Kind::Opaque) refuse("attribute '", attribute.name, "' is of a kind that cannot be set");
  if (!convert(attribute, entry->kind)) {
    refuse("attribute '", attribute.name, "' must be ", kKindNames[static_cast<std::size_t>(entry->kind)]);
  }
  return attribute;
}

}  // namespace minirt::edit
