// For tools that look at `Plugin` nodes.
#pragma once

#include <string>
#include <vector>

#include "minirt/export.h"
#include "minirt/graph.hpp"
#include "minirt/result.hpp"

namespace minirt {

/// The typed attributes that an operator gets from a `Plugin` node's `info`. None unless that is a JSON object.
MINIRT_API Result<std::vector<Attribute>> plugin_info_attributes(const std::string& info);

}  // namespace minirt
