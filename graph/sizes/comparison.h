// One node at the old sizes of the inputs and at the new ones, and the rules that tell its patches from that.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/failure.h"
#include "sizes/facts.h"
#include "sizes/patch.h"

namespace minirt::sizes {

struct BatchChange {
  std::int64_t from = 1;
  /// As it is tried, which for an open size is some multiple of `from`.
  std::int64_t to = 1;
  /// Whether it is the first axis of several. Any other may as well be a length.
  bool is_certain = false;
};

struct Comparison {
  const ir::Node& node;
  const NodeFacts& before;
  const NodeFacts& after;
  /// Absent while other sizes change.
  std::optional<BatchChange> batch;
  /// Whether a size that was fixed is now open.
  bool is_open = false;

  /// The one axis that has changed, if it has done so in proportion to the batch; or else -1.
  int batch_axis(const Fact& old, const Fact& now) const;
  int batch_axis(std::size_t input) const;
  /// Whether the input is there, and its elements do not depend on the batch.
  bool is_hard_coded(std::size_t input) const;
  /// For a patch that follows the batch in `input`.
  SizeChange batch_change(std::size_t input) const;
};

template <typename... Pieces>
[[noreturn]] void refuse_sizes(const ir::Node& node, const Pieces&... reason) {
  ir::fail(ErrorCode::InvalidArgument, node.describe(), " cannot follow the new input shape: ", reason...);
}

// reshape_rules.cpp

/// For a Reshape whose old input and output, and new input, are known. Fails where that leaves a doubt.
std::vector<Patch> reshape_patches(const Comparison& reshape);
/// Where a Reshape or a Flatten, once patched, has put the batch.
BatchTrace trace_through_reshape(const Comparison& reshape, bool is_patched);

// batch_rules.cpp

/// For any other node that is valid at the old batch size. Fails if it holds that size in a way that has no patch.
std::vector<Patch> batch_patches(const Comparison& any);
/// Where that node, once patched, has the batch in an output. Fails if it proves a guess wrong.
BatchTrace trace_through(const Comparison& any, std::size_t output);
/// The input that lists the sizes of the node's output, or else 0.
std::size_t sizes_input(const ir::Node& node);

}  // namespace minirt::sizes
