#include "execute/arena.h"

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "ir/shape.h"

namespace minirt::runtime {
namespace {

/// Placing the largest buffers first packs best, but looks at every pair. Beyond this many, buffers are placed in the
/// order of their birth, which lets the dead ones be forgotten.
constexpr std::size_t kMostForLargestFirst = 2048;

struct Placed {
  std::size_t begin;
  std::size_t end;
  const Lifetime* life;
};

/// The start of the tightest gap between the buffers that are alive with `life`, or else the end of the last.
std::size_t best_fit(const std::vector<Placed>& by_offset, const Lifetime& life, std::size_t bytes) {
  std::size_t best = SIZE_MAX;
  std::size_t best_gap = SIZE_MAX;
  std::size_t free_from = 0;
  for (const Placed& other : by_offset) {
    if (other.life->last_step < life.first_step || life.last_step < other.life->first_step) continue;
    if (other.begin >= free_from + bytes && other.begin - free_from < best_gap) {
      best = free_from;
      best_gap = other.begin - free_from;
    }
    free_from = std::max(free_from, other.end);
  }
  return std::min(best, free_from);
}

}  // namespace

ArenaLayout lay_out_arena(std::span<const Lifetime> buffers, std::size_t alignment) {
  const bool largest_first = buffers.size() <= kMostForLargestFirst;
  std::vector<std::size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::pair(largest_first ? SIZE_MAX - buffers[i].bytes : static_cast<std::size_t>(buffers[i].first_step), i);
  });

  ArenaLayout layout{std::vector<std::size_t>(buffers.size())};
  std::vector<Placed> by_offset;
  for (const std::size_t i : order) {
    const Lifetime& life = buffers[i];
    if (!largest_first) std::erase_if(by_offset, [&](const Placed& p) { return p.life->last_step < life.first_step; });
    const std::size_t bytes = (life.bytes + alignment - 1) / alignment * alignment;
    const std::size_t begin = best_fit(by_offset, life, bytes);
    const auto end =
        static_cast<std::size_t>(ir::checked_add(static_cast<int64_t>(begin), static_cast<int64_t>(bytes)));
    by_offset.insert(std::ranges::upper_bound(by_offset, begin, {}, &Placed::begin), {begin, end, &life});
    layout.offsets[i] = begin;
    layout.bytes = std::max(layout.bytes, end);
  }
  return layout;
}

}  // namespace minirt::runtime
