// Runs an operator's type and shape rules, for the optimizer and the planner alike.
#pragma once

#include <vector>

#include "compile/dataflow.h"

namespace minirt::runtime {

/// Fills in the node's output types, as far as its inputs allow. Gives the inputs whose contents it would have
/// needed, but which are not constant.
std::vector<int> infer(Dataflow& flow, Application& node);

}  // namespace minirt::runtime
