// Takes one node through expansion and arrangement, and has each bind that changes its inputs do so again.
#pragma once

#include "compile/dataflow.h"

namespace minirt::runtime {

/// Adds an inferred node to the flow, and sets its results. No input may be open, and none awaited.
void select_node(Dataflow& flow, Application& node);

}  // namespace minirt::runtime
