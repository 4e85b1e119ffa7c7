// What the commands say about a model as a whole.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>

#include "minirt/graph.hpp"

namespace minirt::cli {

/// Subgraphs are included.
struct GraphSummary {
  explicit GraphSummary(const Graph& graph);

  /// By operator_name().
  std::map<std::string, std::size_t> operators;
  /// Those of them that this runtime cannot run.
  std::set<std::string> unsupported;
  std::size_t nodes = 0;
  /// In initializers and in attributes.
  std::size_t weight_bytes = 0;
};

}  // namespace minirt::cli
