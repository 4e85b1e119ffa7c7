#include "passes/rules/slice_spec.h"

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

Positions positions_of(const AxisSlice& slice, std::int64_t length) {
  if (length == 0) return {};
  const auto clamp = [&](std::int64_t position, std::int64_t least, std::int64_t most) {
    return std::clamp(position < 0 ? position + length : position, least, most);
  };
  const bool forwards = slice.step > 0;
  const std::int64_t first = clamp(slice.start, 0, forwards ? length : length - 1);
  const std::int64_t span = forwards ? clamp(slice.end, 0, length) - first : first - clamp(slice.end, -1, length - 1);
  if (span <= 0) return {};
  const std::int64_t step = std::clamp(slice.step, -length, length);
  const std::int64_t count = 1 + (span - 1) / (forwards ? step : -step);
  return {first, count, count > 1 ? step : 1};
}

}  // namespace minirt::passes
