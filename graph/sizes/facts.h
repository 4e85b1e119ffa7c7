// What is known of a graph's tensors once its inputs have certain sizes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/graph.h"

namespace minirt::sizes {

struct TensorAxis {
  ir::Value* tensor = nullptr;
  int axis = 0;
};

/// How a tensor relates to the batch that is being changed.
struct BatchTrace {
  /// The input that it is computed from. Its tensor is null if there is none.
  TensorAxis origin;
  /// One axis counts `outer` times through the samples. It is 0 where no axis is known to hold them so.
  std::int64_t outer = 0;
  /// The node that had a choice of axes for a batch of 1. It was right only if later nodes keep the samples apart.
  const ir::Node* guess = nullptr;
};

struct Fact {
  ir::ValueType type;
  std::optional<ir::Tensor> contents;
  /// Whether it is computed from constants alone.
  bool is_fixed = true;
  BatchTrace batch;

  /// Null unless every size is known.
  const ir::Shape* shape() const { return type.shape && ir::is_concrete(*type.shape) ? &*type.shape : nullptr; }
};

struct NodeFacts {
  std::vector<Fact> inputs;
  std::vector<Fact> outputs;
  /// Why the node is invalid at these sizes, if it is.
  std::string fault;

  /// The numbers of a known integer input, and otherwise none.
  std::vector<std::int64_t> integers(std::size_t input) const;
};

using GraphFacts = std::unordered_map<const ir::Node*, NodeFacts>;

}  // namespace minirt::sizes
