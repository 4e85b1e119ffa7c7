#include "draw/labels.h"

#include <algorithm>
#include <vector>

#include "ir/declarations.h"
#include "ir/dtype.h"
#include "platform/utf8.h"

namespace minirt::draw {
namespace {

constexpr std::size_t kLongestText = 90;
constexpr std::size_t kLongestList = 8;

void append_escaped(std::string_view character, std::string& label) {
  if (character == "\\") {
    label += "\\\\";  // Graphviz would expand \N and the like.
  } else if (character.find_first_of("<>&\"") != std::string_view::npos) {
    label += ir::text("&#", static_cast<int>(character.front()), ";");
  } else {
    label += character;
  }
}

template <typename T>
std::string list_text(const std::vector<T>& items, bool is_scalar) {
  std::string joined;
  for (std::size_t i = 0; i < std::min(items.size(), kLongestList); ++i) joined += ir::text(i > 0 ? "," : "", items[i]);
  return is_scalar ? joined : ir::text("[", joined, items.size() > kLongestList ? ",...]" : "]");
}

bool is_short(const ir::Tensor& tensor) {
  const std::size_t longest = ir::kFloats.contains(tensor.dtype()) ? kLongestList / 2 : kLongestList;
  return tensor.rank() <= 1 && static_cast<std::size_t>(tensor.size()) <= longest;
}

std::string tensor_text(const ir::Tensor& tensor) {
  if (!is_short(tensor)) return ir::describe({tensor.dtype(), tensor.shape()});
  return ir::kFloats.contains(tensor.dtype()) ? list_text(tensor.to_doubles(), tensor.rank() == 0)
                                              : list_text(tensor.to_integers(), tensor.rank() == 0);
}

std::string value_text(const ir::Attribute& attribute) {
  using enum ir::AttributeKind;
  const ir::AttributeKind kind = attribute.kind;
  if (kind == Int || kind == Ints) return list_text(attribute.ints, kind == Int);
  if (kind == Float || kind == Floats) return list_text(attribute.floats, kind == Float);
  if (kind == String || kind == Strings) return list_text(attribute.strings, kind == String);
  return kind == Tensor ? tensor_text(attribute.tensors.front()) : "...";
}

}  // namespace

std::string escaped(std::string_view text) {
  std::vector<std::string_view> characters;
  while (!text.empty()) {
    const std::size_t length = platform::printable_length(text);
    characters.push_back(length > 0 ? text.substr(0, length) : "?");
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  if (characters.size() > kLongestText) {
    *characters.erase(characters.begin() + kLongestText / 3, characters.end() - kLongestText * 2 / 3) = "...";
  }
  std::string label;
  for (const std::string_view character : characters) append_escaped(character, label);
  return label;
}

std::string type_label(const ir::Value& value) {
  const auto [type, names, carried] = ir::best_known_type(value.declared, value.type);
  return type.dtype == DType::Undefined ? "" : escaped(ir::describe(type, names));
}

std::string constant_label(const ir::Value& value) {
  if (value.initializer && is_short(*value.initializer)) return escaped(tensor_text(*value.initializer));
  return ir::text(escaped(value.name), " ", type_label(value));
}

std::string attribute_label(const ir::Node& node, const ir::Attribute& attribute) {
  if (node.is("Cast") && attribute.name == "to" && attribute.kind == ir::AttributeKind::Int) {
    return escaped(ir::text("to=", static_cast<DType>(attribute.ints.front())));
  }
  return escaped(ir::text(attribute.name, "=", value_text(attribute)));
}

}  // namespace minirt::draw
