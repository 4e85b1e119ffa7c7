// The nodes between some tensors and others.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace minirt::edit {

/// The nodes that compute `outputs` from `boundary` and from constants, readers before producers. Fails if they need
/// another of the graph's inputs too.
std::vector<ir::Node*> find_region(const std::vector<ir::Value*>& boundary, const std::vector<ir::Value*>& outputs);

}  // namespace minirt::edit
