// What a `Plugin` node's `info` says.
#pragma once

#include <string_view>

#include "core/ir_names.h"

namespace minirt::runtime {

/// The members of `info` if that is a JSON object, and else none.
///
/// A boolean is an integer. An array of numbers or of strings, however nested, is a flat list; other arrays and null
/// are left out. The members of an inner object are named "outer.inner". Fails beyond 64 levels, 10,000 members or
/// names of 1,024 bytes.
Attributes parse_plugin_info(std::string_view info);

/// The attributes that the operator behind a `Plugin` node gets: those of `info`, and the node's own other than
/// `name` and `info`, which win.
Attributes plugin_attributes(const Attributes& node);

}  // namespace minirt::runtime
