// The table of passes. A new pass costs one function under rules/, one row in rules/catalog.cpp, and its tests.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "passes/driver.h"
#include "passes/simplify.h"

namespace minirt::passes {

/// A pass works in one of three ways; for the first two see Rule.
struct Pass {
  struct OnNode {
    std::string_view op_types;
    decltype(Rule::on_node) rule = nullptr;
  };

  PassInfo info;
  OnNode on_nodes[2] = {};
  decltype(Rule::on_graph) on_graph = nullptr;
  /// Runs once, after the rules have come to rest, and returns how much it changed.
  std::int64_t (*on_model)(ir::Model& model, const ir::Semantics& semantics) = nullptr;
  /// As Rule::needs.
  std::string_view needs = {};
};

/// In the order in which they are tried.
std::span<const Pass> all_passes();

/// The same rows. In a reduced build, those that loading a model never runs have just their names.
std::span<const Pass> passes_for_loading();

}  // namespace minirt::passes
