// Says where the last bits of a value can change a result by far more than rounding. Every rewrite that rounds
// otherwise than the model does asks here first.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "ir/graph.h"

namespace minirt::passes {

/// Whether multiplying by the number never rounds.
bool is_power_of_two(double number);
/// Whether it is whole but for a few binary places, so that sums of its like do not round.
bool is_round_number(double number);

/// The analysis of a graph and its subgraphs, in linear time. It stays valid while rewrites keep the meaning of each
/// value, and gives the cautious answer for one that it has not seen.
class Exactness {
 public:
  explicit Exactness(const ir::Graph& graph);

  /// Whether `value` may be exact as the model computes it, such as a count, and something relies on that.
  bool matters_for(const ir::Value* value) const;
  /// Whether the sums of a product may carry noise from terms that are not their own, as with Winograd's algorithm.
  bool admits_noise(const ir::Node& product) const;

  /// For a new value, which may have the address of one that is gone.
  void forget(const ir::Value* value) { facts_.erase(value); }

 private:
  using Facts = std::uint8_t;

  Facts facts_of(const ir::Value* value) const;
  bool is_approximate(const ir::Value* value) const;
  void survey(const ir::Graph& graph);
  void demand(const ir::Value* value, Facts needs);

  /// Of each value; and of each node, what its outputs need.
  std::unordered_map<const void*, Facts> facts_;
  std::vector<const ir::Node*> pending_;
};

}  // namespace minirt::passes
