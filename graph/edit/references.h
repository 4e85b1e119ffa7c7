// Finds the nodes and tensors that a user names. The main graph is searched first, and then every subgraph.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/model.h"

namespace minirt::edit {

/// `graph`, and then its subgraphs at any depth.
std::vector<ir::Graph*> all_graphs(ir::Graph& graph);
/// The same of the main graph, and then of each function.
std::vector<ir::Graph*> all_graphs(ir::Model& model);

/// By its name, by the name of an output, or as "Type#k". Fails if there is none, or several.
ir::Node& find_node(ir::Graph& main, std::string_view reference);

/// For "Type#all" those nodes, of which there must be one; for any other reference none.
std::vector<ir::Node*> find_all_of_type(ir::Graph& main, std::string_view reference);

/// By its name, or as the first output of a node. Fails if there is none, or several.
ir::Value& find_tensor(ir::Graph& main, std::string_view reference);

/// The same among the tensors that a node of `scope` can read.
ir::Value& find_visible_tensor(ir::Graph& scope, std::string_view reference);

bool has_tensor(ir::Graph& main, std::string_view name);
bool has_node(ir::Graph& main, std::string_view name);

/// Hands out names that no tensor and no node has, for wishes that start with `prefix`.
class UnusedNames {
 public:
  UnusedNames(ir::Graph& main, std::string_view prefix);

  /// `wish`, with a suffix if that name is taken.
  std::string take(const std::string& wish);

 private:
  /// Of each name that is taken.
  std::unordered_map<std::string, std::size_t> last_suffixes_;
};

/// Whether `inner` is `outer`, or lies within it.
bool is_within(const ir::Graph& inner, const ir::Graph& outer);

}  // namespace minirt::edit
