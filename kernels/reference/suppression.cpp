// Non-maximum suppression on a heap, so that stopping early saves the rest of the sort.
#include "reference/suppression.h"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace minirt::kernels::reference {
namespace {

using std::int64_t;

struct Extent {
  float low;
  float high;

  /// Along axis 0 or 1 of a box.
  Extent(const float* box, int axis, bool is_centred)
      : low(is_centred ? box[axis] - (box[axis + 2] / 2) : std::min(box[axis], box[axis + 2])),
        high(is_centred ? box[axis] + (box[axis + 2] / 2) : std::max(box[axis], box[axis + 2])) {}

  float length() const { return high - low; }
  float overlap(const Extent& other) const { return std::min(high, other.high) - std::max(low, other.low); }
};

bool overlap_too_much(const SuppressionParams& params, const float* a, const float* b) {
  float intersection = 1;
  float a_area = 1;
  float b_area = 1;
  for (const int axis : {0, 1}) {
    const Extent along_a(a, axis, params.boxes_are_centred);
    const Extent along_b(b, axis, params.boxes_are_centred);
    if (along_a.overlap(along_b) <= 0) return false;
    intersection *= along_a.overlap(along_b);
    a_area *= along_a.length();
    b_area *= along_b.length();
  }
  return intersection / (a_area + b_area - intersection) > params.overlap_threshold;
}

}  // namespace

int64_t suppress(const SuppressionParams& params, const float* boxes, const float* scores, int64_t* selected) {
  // The heap of candidates grows down from the end of the array. Each one taken off it makes room for a selection.
  const std::reverse_iterator<int64_t*> heap(selected + params.boxes);
  auto heap_end = heap;
  for (int64_t box = 0; box < params.boxes; ++box) {
    if (params.score_threshold ? scores[box] > *params.score_threshold : !std::isnan(scores[box])) *heap_end++ = box;
  }
  const auto is_worse = [scores](int64_t a, int64_t b) {
    return scores[a] != scores[b] ? scores[a] < scores[b] : a > b;
  };
  std::make_heap(heap, heap_end, is_worse);

  int64_t count = 0;
  while (heap_end != heap && count < params.most_selected) {
    std::pop_heap(heap, heap_end, is_worse);
    const int64_t best = *--heap_end;
    const bool is_covered = std::any_of(selected, selected + count, [&](int64_t better) {
      return overlap_too_much(params, boxes + (4 * better), boxes + (4 * best));
    });
    if (!is_covered) selected[count++] = best;
  }
  return count;
}

}  // namespace minirt::kernels::reference
