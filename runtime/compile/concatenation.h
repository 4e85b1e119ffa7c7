// Joins tensors, without a copy where their producers can write straight into the result.
#pragma once

#include "compile/dataflow.h"

namespace minirt::runtime {

/// Gives the view of the node's only output. `lineage` is set if that extends a carried input.
ViewId concatenate(Dataflow& flow, Application& node, int axis, Lineage& lineage);

}  // namespace minirt::runtime
