// Type inference, a node at a time.
#pragma once

#include <vector>

#include "ir/semantics.h"
#include "passes/simplify.h"

namespace minirt::passes {

/// A type for each output; unknown ones where the node is invalid but excused.
std::vector<ir::ValueType> output_types(const ir::Node& node, const ir::Semantics& semantics, Purpose purpose);

/// What holds for input `index` of a subgraph of `node` in every iteration.
ir::ValueType body_input_type(const ir::Node& node, std::size_t index);

/// Inside a catch block for work on `node`: rethrows, naming the node, unless it lies in a subgraph, which may never
/// run, or is merely unsupported and on its way to a file.
void rethrow_unless_excused(const ir::Node& node, Purpose purpose);

}  // namespace minirt::passes
