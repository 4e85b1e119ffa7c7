#include "passes/slice_spec.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "passes/queries.h"

namespace minirt::passes {

std::optional<std::vector<AxisSlice>> read_slice(const Node& slice) {
  constexpr std::array<std::string_view, 4> kNames{"starts", "ends", "axes", "steps"};
  std::array<Integers, kNames.size()> lists;
  for (std::size_t index = 0; index < lists.size(); ++index) {
    if (slice.opset < 10) {
      lists[index] = slice.attributes.get_ints(kNames[index]);
    } else if (const Value* input = slice.input(index + 1)) {
      std::optional<Integers> list = constant_integers(input);
      if (!list || list->empty()) return std::nullopt;
      lists[index] = std::move(*list);
    }
  }
  auto& [starts, ends, axes, steps] = lists;
  const std::size_t count = starts.size();
  if (axes.empty()) {
    axes.resize(count);
    std::iota(axes.begin(), axes.end(), 0);
  }
  if (steps.empty()) steps.assign(count, 1);
  const std::optional<int> rank = rank_of(slice.input(0));
  if (ends.size() != count || axes.size() != count || steps.size() != count || !sorted_axes(axes, rank)) {
    return std::nullopt;
  }
  std::vector<AxisSlice> slices;
  for (std::size_t index = 0; index < count; ++index) {
    if (steps[index] == 0) return std::nullopt;
    slices.push_back({*from_front(axes[index], rank), starts[index], ends[index], steps[index]});
  }
  return slices;
}

}  // namespace minirt::passes
