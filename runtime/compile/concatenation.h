// Plans a Concat, by having the producers of its inputs write straight into its output where they can.
#pragma once

#include "compile/dataflow.h"

namespace minirt::runtime {

/// The view of the node's output. Inputs that cannot move into it are copied by new steps.
ViewId concatenate(Dataflow& flow, const Application& node, int axis);

}  // namespace minirt::runtime
