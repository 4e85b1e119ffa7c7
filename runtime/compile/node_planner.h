// Takes one node through inference, expansion and arrangement.
#pragma once

#include <vector>

#include "compile/dataflow.h"

namespace minirt::runtime {

/// Adds an inferred node to the flow, and gives its outputs. No input may be open, and none awaited.
std::vector<Term> plan_node(Dataflow& flow, Application node);

}  // namespace minirt::runtime
