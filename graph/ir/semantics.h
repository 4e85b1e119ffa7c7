// All that graph rewriting knows about operators. The runtime implements it from its registry.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "ir/graph.h"

namespace minirt::ir {

class Semantics {
 public:
  virtual ~Semantics() = default;

  /// The types of the node's outputs, one for each, from the types and constants of its inputs and from the types
  /// of its subgraphs' outputs. For an unknown operator nothing is known. Fails if the node is invalid; the message
  /// does not name it.
  virtual std::vector<ValueType> infer(const Node& node) const = 0;

  /// Whether the operator is built in and gives equal outputs for equal inputs. Subgraphs are not considered.
  virtual bool is_pure(const Node& node) const = 0;

  /// Computes the outputs of a pure node without subgraphs whose inputs are all constant. Gives nothing if it cannot,
  /// or if they would take more than `max_bytes`.
  virtual std::optional<std::vector<Tensor>> evaluate(const Node& node, std::size_t max_bytes) const = 0;
};

}  // namespace minirt::ir
