// Looks inside a model by running it up to chosen tensors.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "minirt/graph.hpp"
#include "minirt/session.hpp"
#include "sessions/running.h"

namespace minirt::cli {

/// What a run gave, and how.
struct Observation {
  std::vector<NamedTensor> tensors;
  Plan plan;
};

/// Runs `model` once, on feeds that suit it.
Observation observe(const Model& model, const SessionRecipe& recipe, const Feeds& feeds);

/// The nodes of the main graph that its outputs need, in the order in which they run.
class Timeline {
 public:
  explicit Timeline(const Graph& graph);

  std::size_t size() const { return nodes_.size(); }
  /// Null for an input or an initializer.
  const NodeInfo* producer(const std::string& tensor) const;

  const NodeInfo& node(std::size_t index) const { return nodes_[index]; }
  /// How many nodes run before the one that computes `tensor`.
  std::size_t nodes_before(const std::string& tensor) const { return lifetimes_.at(tensor).producer; }

  /// Every tensor that the nodes compute, in order. This and frontier() leave out those that a run cannot return.
  std::vector<std::string> tensors() const;
  /// The tensors that the first `count` nodes hand on to the others or to the outputs. Asking for just these keeps
  /// every fusion among those nodes possible.
  std::vector<std::string> frontier(std::size_t count) const;

  /// The kernels of `plan` that computed `tensor`, whichever node it was fused into: "Conv+Relu on conv_avx2".
  std::string kernels_behind(const std::string& tensor, const Plan& plan) const;
  /// The same for all that a node computes. It may be null.
  std::string kernels_behind(const NodeInfo* last, const Plan& plan) const;

 private:
  struct Lifetime {
    std::size_t producer = 0;
    /// size() for an output of the graph.
    std::size_t last_reader = 0;
  };

  std::vector<NodeInfo> nodes_;
  std::map<std::string, Lifetime> lifetimes_;
};

/// A count in (0, most] for which `holds` is true while it is false for one less, given that at 0 and `most` it is.
std::size_t bisect(std::size_t most, const std::function<bool(std::size_t)>& holds);

}  // namespace minirt::cli
