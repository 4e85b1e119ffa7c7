// From JSON to typed attributes. This is the one file that uses nlohmann-json.
#include "ops/plugin/plugin_info.h"

#include <limits>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

namespace minirt::runtime {
namespace {

using Json = nlohmann::json;
using ir::AttributeKind;

constexpr int kMaxDepth = 64;
constexpr int kMaxMembers = 10'000;
constexpr std::size_t kMaxNameBytes = 1024;

/// Takes the parser's events. No tree is built, so nothing recurses, and nothing allocates in a destructor.
class InfoReader {
 public:
  Attributes attributes;

  bool null() {
    return add([&] { is_plain_ = false; });
  }
  bool boolean(bool value) { return number_integer(value ? 1 : 0); }
  bool number_integer(int64_t value) {
    return add([&] {
      member_.ints.push_back(value);
      member_.floats.push_back(static_cast<float>(value));
    });
  }
  bool number_unsigned(std::uint64_t value) {
    const bool fits = value <= std::numeric_limits<int64_t>::max();
    return fits ? number_integer(static_cast<int64_t>(value)) : number_float(static_cast<double>(value), "");
  }
  bool number_float(double value, const std::string& /*text*/) {
    return add([&] { member_.floats.push_back(static_cast<float>(value)); });
  }
  bool string(const std::string& value) {
    return add([&] { member_.strings.push_back(value); });
  }
  bool binary(const Json::binary_t& /*value*/) { return null(); }

  bool start_object(std::size_t /*size*/) {
    if (array_depth_ > 0) is_plain_ = false;
    enter();
    if (array_depth_ == 0) prefixes_.push_back(prefixes_.empty() ? "" : member_.name + ".");
    return true;
  }
  bool key(const std::string& name) {
    require(++members_ <= kMaxMembers, "its info has more than the limit of ", kMaxMembers, " members");
    if (array_depth_ > 0) return true;
    member_ = {};
    member_.name = prefixes_.back() + name;
    is_plain_ = true;
    require(member_.name.size() <= kMaxNameBytes, "a name in its info is longer than the limit of ", kMaxNameBytes,
            " bytes");
    return true;
  }
  bool end_object() {
    --depth_;
    if (array_depth_ == 0) prefixes_.pop_back();
    return true;
  }

  bool start_array(std::size_t /*size*/) {
    enter();
    ++array_depth_;
    return true;
  }
  bool end_array() {
    --depth_;
    if (--array_depth_ == 0) finish_member(true);
    return true;
  }

  static bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& /*error*/) {
    return false;
  }

 private:
  void enter() { require(++depth_ <= kMaxDepth, "its info is nested deeper than the limit of ", kMaxDepth, " levels"); }

  bool add(FunctionRef<void()> append) {
    append();
    if (array_depth_ == 0) finish_member(false);
    return true;
  }

  void finish_member(bool is_list) {
    if (!is_plain_ || (!member_.strings.empty() && !member_.floats.empty())) return;
    if (!member_.strings.empty()) {
      member_.kind = is_list ? AttributeKind::Strings : AttributeKind::String;
    } else if (member_.ints.size() == member_.floats.size()) {
      member_.kind = is_list ? AttributeKind::Ints : AttributeKind::Int;
      member_.floats.clear();
    } else {
      member_.kind = is_list ? AttributeKind::Floats : AttributeKind::Float;
      member_.ints.clear();
    }
    attributes.set(std::move(member_));
  }

  /// For each object that is open, what its members' names start with.
  std::vector<std::string> prefixes_;
  ir::Attribute member_;
  /// Whether the member has held only numbers and strings so far.
  bool is_plain_ = true;
  int depth_ = 0;
  int array_depth_ = 0;
  int members_ = 0;
};

}  // namespace

Attributes parse_plugin_info(std::string_view info) {
  // The check keeps no values and does not recurse, so text that is not JSON meets no limit.
  const std::size_t start = info.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos || info[start] != '{' || !Json::accept(info.begin(), info.end())) return {};
  InfoReader reader;
  Json::sax_parse(info.begin(), info.end(), &reader);
  return std::move(reader.attributes);
}

Attributes plugin_attributes(const Attributes& node) {
  Attributes attributes = parse_plugin_info(node.get_string("info", ""));
  for (const ir::Attribute& attribute : node) {
    if (attribute.name != "name" && attribute.name != "info") attributes.set(attribute);
  }
  return attributes;
}

}  // namespace minirt::runtime
