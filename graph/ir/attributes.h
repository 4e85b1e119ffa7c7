// The attributes of a node, apart from its subgraphs.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/tensor.h"

namespace minirt::ir {

/// Reference: inside a function, stands for the caller's attribute named strings[0].
/// Opaque: a kind that is only carried through a file (a type, a sparse or string tensor).
enum class AttributeKind : std::uint8_t {
  Int,
  Float,
  String,
  Tensor,
  Ints,
  Floats,
  Strings,
  Tensors,
  Reference,
  Opaque
};

/// A single value is the only element of the list of its type.
struct Attribute {
  Attribute() = default;
  template <std::integral T>
  Attribute(std::string_view key, T value) : name(key), kind(AttributeKind::Int), ints(1, value) {}
  Attribute(std::string_view key, float value);
  Attribute(std::string_view key, std::string_view value);
  Attribute(std::string_view key, Tensor value);
  Attribute(std::string_view key, std::span<const std::int64_t> values);
  Attribute(std::string_view key, std::vector<float> values);
  Attribute(std::string_view key, std::vector<std::string> values);

  bool operator==(const Attribute& other) const;

  std::string name;
  AttributeKind kind = AttributeKind::Opaque;
  std::vector<std::int64_t> ints;
  std::vector<float> floats;
  std::vector<std::string> strings;
  std::vector<Tensor> tensors;
  /// The protobuf fields that the IR does not model, serialized, for export.
  std::string carried;
};

/// Attributes{{"axis", 1}, {"mode", "linear"}, {"perm", Dims{1, 0}}}.
///
/// A getter fails, naming the attribute, if it is of another kind, or if it is absent and there is no fallback.
/// An integer is accepted for a float, and a single value for a list.
class Attributes {
 public:
  Attributes();
  Attributes(std::initializer_list<Attribute> attributes);
  Attributes(const Attributes& other);
  Attributes(Attributes&& other) noexcept;
  Attributes& operator=(const Attributes& other);
  Attributes& operator=(Attributes&& other) noexcept;
  ~Attributes();

  bool has(std::string_view name) const { return find(name) != nullptr; }
  const Attribute* find(std::string_view name) const;

  std::int64_t get_int(std::string_view name, std::optional<std::int64_t> fallback = {}) const;
  bool get_bool(std::string_view name, bool fallback) const { return get_int(name, fallback ? 1 : 0) != 0; }
  float get_float(std::string_view name, std::optional<float> fallback = {}) const;
  std::string get_string(std::string_view name, std::optional<std::string_view> fallback = {}) const;
  /// The position of a string attribute among `choices`. Any other string fails, listing them.
  int get_choice(std::string_view name, std::initializer_list<std::string_view> choices,
                 std::optional<std::string_view> fallback = {}) const;
  const Tensor& get_tensor(std::string_view name) const;

  /// Lists are empty when absent.
  std::vector<std::int64_t> get_ints(std::string_view name) const;
  std::vector<float> get_floats(std::string_view name) const;
  std::vector<std::string> get_strings(std::string_view name) const;

  /// Adds it, or replaces the one of its name.
  void set(Attribute attribute);
  void erase(std::string_view name);

  const Attribute* begin() const { return list_.data(); }
  const Attribute* end() const { return list_.data() + list_.size(); }
  bool empty() const { return list_.empty(); }

  /// The same names and values, in any order.
  bool operator==(const Attributes& other) const;

 private:
  friend class AttributeLookups;

  std::vector<Attribute> list_;
  mutable std::vector<std::string>* lookups_ = nullptr;
};

/// For as long as it lives, notes each name that is looked up in `attributes`, present or not. Copies of them are not
/// watched, and no other thread may read them meanwhile.
class AttributeLookups {
 public:
  explicit AttributeLookups(const Attributes& attributes) : watched_(attributes) { watched_.lookups_ = &names_; }
  AttributeLookups(const AttributeLookups&) = delete;
  AttributeLookups& operator=(const AttributeLookups&) = delete;
  ~AttributeLookups() { watched_.lookups_ = nullptr; }

  /// Each once.
  const std::vector<std::string>& names() const { return names_; }

 private:
  const Attributes& watched_;
  std::vector<std::string> names_;
};

}  // namespace minirt::ir
