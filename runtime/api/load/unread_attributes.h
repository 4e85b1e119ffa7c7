// Refuses attributes that nothing would read, since the model would then compute something else than it says.
#pragma once

#include "ir/model.h"
#include "ops/registry.h"

namespace minirt::runtime {

/// Fails, naming the node and the attribute, if a call gives a function one that it does not have.
void check_call_attributes(const ir::Model& model);

/// The same if a built-in operator's constructor does not look one up, unless it is known to change nothing. It is for
/// the graph as written, with its functions inlined: a rewrite may drop a node with all its attributes.
void check_attributes(const ir::Graph& graph, const Registry& registry);

}  // namespace minirt::runtime
