// Runs an operator's type and shape rules, for the optimizer and for plans alike.
#pragma once

#include "compile/dataflow.h"

namespace minirt::runtime {

/// Fills in the node's output types, as far as its inputs allow. Gives the inputs whose contents it would have
/// needed, but which are not known.
InputSet infer(Dataflow& flow, Application& node);

/// Brings the output shapes up to date. False if one changes its rank, or which of its sizes are 0 or open.
bool infer_again(Dataflow& flow, Application& node);

}  // namespace minirt::runtime
