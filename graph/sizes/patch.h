// A change to one operand of a node, which makes a hard-coded size follow a new one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "sizes/facts.h"

namespace minirt::sizes {

/// The size of an axis, as it was and as it is to be.
struct SizeChange {
  TensorAxis source;
  std::int64_t from = 1;
  /// ir::kUnknown has it read from `source` as the model runs.
  std::int64_t to = 1;
};

struct Patch {
  enum class Kind : std::uint8_t {
    /// The operand is a list of sizes like `constant`, and the one at `position` grows in proportion to `change`.
    Scale,
    /// The operand becomes `constant`, repeated along axis `position` for each sample.
    Repeat,
    /// The operand becomes `constant`.
    Replace
  };

  Kind kind;
  std::size_t input = 0;
  int position = 0;
  SizeChange change;
  ir::Tensor constant;
  /// Whether a Reshape may say 0 for that size, which copies it from its data.
  bool is_copy = false;
};

using Patches = std::unordered_map<const ir::Node*, std::vector<Patch>>;

/// Makes `operand` what it would be after the patch, where its axis has `size`.
void simulate(const Patch& patch, std::int64_t size, Fact& operand);

/// New values have no types yet, and their names may be taken.
void apply(const std::vector<Patch>& patches, ir::Node& node);

}  // namespace minirt::sizes
