// Greedy non-maximum suppression among the boxes of one class.
#pragma once

#include <cstdint>
#include <optional>

namespace minirt::kernels::reference {

struct SuppressionParams {
  std::int64_t boxes = 0;
  /// Whether a box is its centre and its size, and not two opposite corners.
  bool boxes_are_centred = false;
  std::int64_t most_selected = 0;
  /// A box is dropped if its intersection over union with a better one is above this.
  float overlap_threshold = 0;
  /// A box is considered if its score is above this, and never if it is NaN.
  std::optional<float> score_threshold;
};

/// Writes the indices of the selected boxes, best first, and returns their number. Among equal scores the first box
/// is the best. `selected` has room for all boxes.
std::int64_t suppress(const SuppressionParams& params, const float* boxes, const float* scores, std::int64_t* selected);

}  // namespace minirt::kernels::reference
