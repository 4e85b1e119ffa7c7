// Decision trees, read from either of the forms that ai.onnx.ml has for them.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/ir_names.h"

namespace minirt::runtime::ml {

class Forest {
 public:
  /// In the order of TreeEnsemble's numbers.
  enum class Aggregate : std::uint8_t { Average, Sum, Min, Max };

  struct Vote {
    int64_t target;
    double weight;
  };

  /// From the attributes "nodes_*", and those of the votes, which start with `prefix`.
  static Forest from_node_lists(const Attributes& attributes, std::string_view prefix, int64_t targets);
  /// From those of TreeEnsemble.
  static Forest from_branch_lists(const Attributes& attributes, int64_t targets);

  int64_t least_features() const { return least_features_; }
  std::size_t tree_count() const { return roots_.size(); }
  std::span<const Vote> votes() const { return votes_; }

  /// A target without a vote scores 0.
  void score(const double* features, Aggregate aggregate, std::span<double> scores) const;

 private:
  enum class Test : std::uint8_t { AtMost, Below, AtLeast, Above, Equal, Unequal, Member, Leaf };

  struct Node {
    /// For a Member, where its set starts in `members_`. A NaN ends the set.
    double threshold = 0;
    /// The nodes for when the test holds and fails. A leaf's votes are [next[0], next[1]).
    std::uint32_t next[2] = {};
    std::uint32_t feature = 0;
    Test test = Test::Leaf;
    bool holds_if_missing = false;
  };

  bool holds(const Node& node, double feature) const;
  void add_branch(Test test, int64_t feature, double threshold, bool holds_if_missing);
  /// Refuses a cycle, and a vote for a target that does not exist.
  void check(int64_t targets) const;

  std::vector<Node> nodes_;
  std::vector<std::uint32_t> roots_;
  std::vector<Vote> votes_;
  std::vector<double> members_;
  int64_t least_features_ = 0;
};

}  // namespace minirt::runtime::ml
