#include "ir/attributes.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "ir/failure.h"

namespace minirt::ir {
namespace {

using Kind = AttributeKind;

[[noreturn]] void fail_as_missing(std::string_view name) {
  fail(ErrorCode::InvalidModel, "attribute '", name, "' is missing");
}

template <typename T>
T fallback_for(std::string_view name, const std::optional<T>& fallback) {
  if (!fallback) fail_as_missing(name);
  return *fallback;
}

void require_kind(const Attribute& attribute, std::initializer_list<Kind> kinds, const char* expected) {
  const bool matches = std::find(kinds.begin(), kinds.end(), attribute.kind) != kinds.end();
  require(matches, "attribute '", attribute.name, "' must be ", expected);
}

/// Bit for bit, so that NaN equals itself and 0 differs from -0.
bool same_floats(const std::vector<float>& a, const std::vector<float>& b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(float)) == 0);
}

}  // namespace

Attribute::Attribute(std::string_view key, float value) : name(key), kind(Kind::Float), floats(1, value) {}

Attribute::Attribute(std::string_view key, std::string_view value)
    : name(key), kind(Kind::String), strings(1, std::string(value)) {}

Attribute::Attribute(std::string_view key, Tensor value) : name(key), kind(Kind::Tensor) {
  tensors.push_back(std::move(value));
}

Attribute::Attribute(std::string_view key, std::span<const std::int64_t> values)
    : name(key), kind(Kind::Ints), ints(values.begin(), values.end()) {}

Attribute::Attribute(std::string_view key, std::vector<float> values)
    : name(key), kind(Kind::Floats), floats(std::move(values)) {}

Attribute::Attribute(std::string_view key, std::vector<std::string> values)
    : name(key), kind(Kind::Strings), strings(std::move(values)) {}

bool Attribute::operator==(const Attribute& other) const {
  return name == other.name && kind == other.kind && ints == other.ints && same_floats(floats, other.floats) &&
         strings == other.strings && tensors == other.tensors && (kind != Kind::Opaque || carried == other.carried);
}

Attributes::Attributes() = default;
Attributes::Attributes(std::initializer_list<Attribute> attributes) : list_(attributes) {}
Attributes::Attributes(const Attributes& other) : list_(other.list_) {}
Attributes::Attributes(Attributes&& other) noexcept : list_(std::move(other.list_)) {}
Attributes::~Attributes() = default;

Attributes& Attributes::operator=(const Attributes& other) { return *this = Attributes(other); }

Attributes& Attributes::operator=(Attributes&& other) noexcept {
  list_ = std::move(other.list_);
  return *this;
}

const Attribute* Attributes::find(std::string_view name) const {
  if (lookups_ != nullptr && std::ranges::count(*lookups_, name) == 0) lookups_->emplace_back(name);
  for (const Attribute& attribute : list_) {
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}

std::int64_t Attributes::get_int(std::string_view name, std::optional<std::int64_t> fallback) const {
  const Attribute* attribute = find(name);
  if (attribute == nullptr) return fallback_for(name, fallback);
  require_kind(*attribute, {Kind::Int}, "an integer");
  return attribute->ints.front();
}

float Attributes::get_float(std::string_view name, std::optional<float> fallback) const {
  const Attribute* attribute = find(name);
  if (attribute == nullptr) return fallback_for(name, fallback);
  require_kind(*attribute, {Kind::Float, Kind::Int}, "a number");
  return attribute->kind == Kind::Float ? attribute->floats.front() : static_cast<float>(attribute->ints.front());
}

std::string Attributes::get_string(std::string_view name, std::optional<std::string_view> fallback) const {
  const Attribute* attribute = find(name);
  if (attribute == nullptr) return std::string(fallback_for(name, fallback));
  require_kind(*attribute, {Kind::String}, "a string");
  return attribute->strings.front();
}

int Attributes::get_choice(std::string_view name, std::initializer_list<std::string_view> choices,
                           std::optional<std::string_view> fallback) const {
  const std::string value = get_string(name, fallback);
  const auto* found = std::find(choices.begin(), choices.end(), value);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  std::string listed;
  for (const std::string_view choice : choices) listed += text(listed.empty() ? "'" : ", '", choice, "'");
  fail(ErrorCode::InvalidModel, "attribute '", name, "' is '", value, "', but must be one of ", listed);
}

const Tensor& Attributes::get_tensor(std::string_view name) const {
  const Attribute* attribute = find(name);
  if (attribute == nullptr) fail_as_missing(name);
  if (attribute->kind == Kind::Opaque) {
    fail(ErrorCode::Unsupported, "attribute '", name, "' holds a type that is not supported, such as string");
  }
  require_kind(*attribute, {Kind::Tensor}, "a tensor");
  return attribute->tensors.front();
}

std::vector<std::int64_t> Attributes::get_ints(std::string_view name) const {
  const Attribute* attribute = find(name);
  if (attribute == nullptr) return {};
  require_kind(*attribute, {Kind::Ints, Kind::Int}, "a list of integers");
  return attribute->ints;
}

std::vector<float> Attributes::get_floats(std::string_view name) const {
  const Attribute* attribute = find(name);
  if (attribute == nullptr) return {};
  require_kind(*attribute, {Kind::Floats, Kind::Float, Kind::Ints, Kind::Int}, "a list of numbers");
  if (attribute->ints.empty()) return attribute->floats;
  return {attribute->ints.begin(), attribute->ints.end()};
}

std::vector<std::string> Attributes::get_strings(std::string_view name) const {
  const Attribute* attribute = find(name);
  if (attribute == nullptr) return {};
  require_kind(*attribute, {Kind::Strings, Kind::String}, "a list of strings");
  return attribute->strings;
}

void Attributes::set(Attribute attribute) {
  if (const Attribute* old = find(attribute.name)) {
    list_[static_cast<std::size_t>(old - begin())] = std::move(attribute);
  } else {
    list_.push_back(std::move(attribute));
  }
}

void Attributes::erase(std::string_view name) {
  if (const Attribute* old = find(name)) list_.erase(list_.begin() + (old - begin()));
}

bool Attributes::operator==(const Attributes& other) const {
  return list_.size() == other.list_.size() && std::all_of(begin(), end(), [&](const Attribute& attribute) {
           const Attribute* counterpart = other.find(attribute.name);
           return counterpart != nullptr && *counterpart == attribute;
         });
}

}  // namespace minirt::ir
