// The operators that a build with MINIRT_OPERATORS was asked for.
#pragma once

#include <string_view>

namespace minirt::runtime {

/// Whether MINIRT_OPERATORS was set.
bool is_reduced_build();

/// A line to append to a message about a missing operator. It is empty in a full build.
std::string_view reduced_build_hint();

/// Whether a model may use this built-in operator, which it always may in a full build. The registry of a reduced
/// one holds a few more, for its rewrites and expansions.
bool is_selected(std::string_view domain, std::string_view name);

}  // namespace minirt::runtime
