// Lets an operator spell itself out in others.
#pragma once

#include "compile/dataflow.h"

namespace minirt::runtime {

/// Selects the node's parts, and sets its results. False if the operator has kernels of its own.
bool expand(Dataflow& flow, Application& node);

/// Binds the parts, with new literals. False if the operator now wants other parts.
bool expand_again(Dataflow& flow, Application& node);

}  // namespace minirt::runtime
