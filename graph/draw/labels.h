// The text of a drawing.
#pragma once

#include <string>
#include <string_view>

#include "ir/graph.h"

namespace minirt::draw {

/// Safe within an HTML-like label, and shortened in the middle if it is long.
std::string escaped(std::string_view text);

/// These are escaped too. "float32[batch,3,?,?]", or "" if nothing is known.
std::string type_label(const ir::Value& value);
/// A few elements, or else the name and the type.
std::string constant_label(const ir::Value& value);
std::string attribute_label(const ir::Node& node, const ir::Attribute& attribute);

}  // namespace minirt::draw
