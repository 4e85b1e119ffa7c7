// An operator that a model needs and minirt lacks.
#pragma once

#include <string>
#include <vector>

#include "minirt/graph.hpp"

namespace minirt::cli {

struct MissingOperator {
  /// For one that `Plugin` nodes name, "" and that name.
  std::string domain;
  std::string name;
  /// As people know it: "my_ops::fps".
  std::string title;
  /// For its file, its class and its function. No two operators share it.
  std::string identifier;
  /// At least one. A `Plugin` node has the attributes that the operator will get.
  std::vector<NodeInfo> nodes;
};

/// In the order of their first nodes.
std::vector<MissingOperator> find_missing_operators(const Graph& graph);

/// A C++ file that defines it as `define_IDENTIFIER()`, with everything but the arithmetic filled in.
std::string operator_source(const MissingOperator& missing);

}  // namespace minirt::cli
