// Makes a graph follow new sizes of its inputs, where an exporter has written the old ones into it.
#pragma once

#include <unordered_map>
#include <vector>

#include "ir/model.h"
#include "ir/semantics.h"
#include "sizes/facts.h"

namespace minirt::sizes {

/// The shapes that inputs had before they were given new ones.
using FormerShapes = std::unordered_map<const ir::Value*, ir::Shape>;

/// Whether `shape` changes or opens a size that `former` fixed.
bool changes_fixed_size(const ir::Shape& former, const ir::Shape& shape);

class Resizer {
 public:
  /// Notes the sizes of all tensors in a sorted model, before it changes. Both must outlive the resizer.
  Resizer(ir::Model& model, const ir::Semantics& semantics);

  /// A node that is new, or has been changed since, is taken to be made for the new sizes.
  void exempt(const ir::Node& node) { facts_.erase(&node); }

  /// Rewrites the sizes and constants that provably stand for an input's former size, and gives the nodes that read
  /// them. Types are left stale, and so is what is no longer used. Where a size is hard-coded and there is no proof,
  /// it changes nothing, and fails with InvalidArgument, naming the node.
  std::vector<ir::Node*> follow(const FormerShapes& former);

 private:
  ir::Model& model_;
  const ir::Semantics& semantics_;
  GraphFacts facts_;
};

}  // namespace minirt::sizes
