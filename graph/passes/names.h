// Keeps names apart. Edges are pointers, so rewrites may repeat a name and leave the sorting out to the end.
#pragma once

#include <cstdint>

#include "ir/graph.h"

namespace minirt::passes {

/// Renames each value that shares its name with another in its graph or an enclosing one. The inputs and outputs of
/// `graph` have the first claim to theirs, and then the older value.
void make_value_names_unique(ir::Graph& graph);

/// Renames the nodes that share a name with an earlier one in their graph; `name_all` also names the nameless.
/// Returns how many names changed.
std::int64_t make_node_names_unique(ir::Graph& graph, bool name_all);

}  // namespace minirt::passes
