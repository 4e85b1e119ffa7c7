// Draws a graph in Graphviz's language.
#pragma once

#include <string>

#include "ir/graph.h"

namespace minirt::draw {

/// A box for each node, which lists its constants and attributes; an edge for each tensor, with its type; and a frame
/// round each subgraph. Names stay text, whatever bytes they hold.
std::string to_dot(const ir::Graph& graph);

}  // namespace minirt::draw
