// For those that must keep what comes before a Requant exact.
#pragma once

#include "ir/graph.h"

namespace minirt::runtime {

/// Whether lowering has fused a Requant into the node's epilogue.
bool has_fused_requant(const ir::Node& node);

}  // namespace minirt::runtime
