// Asks an operator how and where it wants its operands.
#pragma once

#include "compile/dataflow.h"

namespace minirt::runtime {

/// Replaces `wishes`, and reuses their memory.
void collect_wishes(Dataflow& flow, Application& node, Wishes& wishes);

}  // namespace minirt::runtime
