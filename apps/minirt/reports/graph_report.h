// Shows what a model file holds, whether or not it can run: its interface, operators and weights.
#pragma once

#include <string>

#include "minirt/graph.hpp"
#include "reports/json.h"

namespace minirt::cli {

std::string graph_text(const Graph& graph);
Json graph_json(const Graph& graph);

}  // namespace minirt::cli
