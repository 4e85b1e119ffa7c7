// Sizes that a run gives, but that ONNX's own inference would contradict.
#pragma once

#include "ir/graph.h"

namespace minirt::edit {

/// Withdraws them from a graph with its types inferred, and all sizes that follow from them.
void open_disputed_sizes(ir::Graph& main);

}  // namespace minirt::edit
