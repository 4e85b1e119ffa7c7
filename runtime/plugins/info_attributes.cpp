// Shows tools what an operator is shown of a `Plugin` node's `info`.
#include "api/internals.h"
#include "minirt/graph.hpp"
#include "ops/plugin/plugin_info.h"

namespace minirt {
namespace {

/// JSON gives numbers, strings and lists of them.
AttributeValue value_of(const ir::Attribute& attribute) {
  if (attribute.kind == ir::AttributeKind::Int) return attribute.ints[0];
  if (attribute.kind == ir::AttributeKind::Float) return double{attribute.floats[0]};
  if (attribute.kind == ir::AttributeKind::String) return attribute.strings[0];
  if (attribute.kind == ir::AttributeKind::Ints) return attribute.ints;
  if (attribute.kind == ir::AttributeKind::Floats) return attribute.floats;
  return attribute.strings;
}

}  // namespace

Result<std::vector<Attribute>> plugin_info_attributes(const std::string& info) {
  return guarded("", [&] {
    std::vector<Attribute> attributes;
    for (const ir::Attribute& attribute : runtime::parse_plugin_info(info)) {
      attributes.push_back({attribute.name, value_of(attribute)});
    }
    return attributes;
  });
}

}  // namespace minirt
