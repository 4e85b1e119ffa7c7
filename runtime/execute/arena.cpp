#include "execute/arena.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <utility>

#include "ir/shape.h"

namespace minirt::runtime {
namespace {

/// Placing the largest buffers first packs best, but looks at every pair.
constexpr std::size_t kMostForLargestFirst = 2048;

struct Placed {
  std::size_t begin;
  std::size_t end;
  int first_step;
  int last_step;
};

/// The start of the tightest gap between the buffers that are alive with `life`, or else the end of the last.
std::size_t best_fit(const std::vector<Placed>& by_offset, const Lifetime& life, std::size_t bytes) {
  std::size_t best = SIZE_MAX;
  std::size_t best_gap = SIZE_MAX;
  std::size_t free_from = 0;
  for (const Placed& other : by_offset) {
    if (other.last_step < life.first_step || life.last_step < other.first_step) continue;
    if (other.begin >= free_from + bytes && other.begin - free_from < best_gap) {
      best = free_from;
      best_gap = other.begin - free_from;
    }
    free_from = std::max(free_from, other.end);
  }
  return std::min(best, free_from);
}

std::size_t end_of(std::size_t begin, std::size_t bytes) {
  return static_cast<std::size_t>(ir::checked_add(static_cast<int64_t>(begin), static_cast<int64_t>(bytes)));
}

/// Each key is a sort key and a buffer.
using Keys = std::vector<std::pair<std::size_t, std::size_t>>;

void place_largest_first(std::span<const Lifetime> buffers, ArenaLayout& layout) {
  Keys order;
  for (std::size_t i = 0; i < buffers.size(); ++i) order.emplace_back(SIZE_MAX - buffers[i].bytes, i);
  std::ranges::sort(order);
  std::vector<Placed> by_offset;
  for (const auto& [key, i] : order) {
    const std::size_t begin = layout.offsets[i] = best_fit(by_offset, buffers[i], buffers[i].bytes);
    const std::size_t end = end_of(begin, buffers[i].bytes);
    by_offset.insert(std::ranges::upper_bound(by_offset, begin, {}, &Placed::begin),
                     {begin, end, buffers[i].first_step, buffers[i].last_step});
    layout.bytes = std::max(layout.bytes, end);
  }
}

/// The gaps below the end of an arena. Neighbours are joined.
class FreeList {
 public:
  /// The start of the tightest gap, or else the arena's end, which then moves.
  std::size_t take(std::size_t bytes, std::size_t& arena_end) {
    const auto gap = by_size_.lower_bound({bytes, 0});
    if (gap == by_size_.end()) return std::exchange(arena_end, end_of(arena_end, bytes));
    const auto [size, begin] = *gap;
    remove(begin, size);
    if (size > bytes) add(begin + bytes, size - bytes);
    return begin;
  }

  void give_back(std::size_t begin, std::size_t size) {
    if (const auto after = by_begin_.lower_bound({begin + size, 0});
        after != by_begin_.end() && after->first == begin + size) {
      size += after->second;
      remove(after->first, after->second);
    }
    if (auto before = by_begin_.lower_bound({begin, 0}); before != by_begin_.begin()) {
      --before;
      if (before->first + before->second == begin) {
        begin = before->first;
        size += before->second;
        remove(before->first, before->second);
      }
    }
    add(begin, size);
  }

 private:
  void add(std::size_t begin, std::size_t size) {
    by_begin_.insert({begin, size});
    by_size_.insert({size, begin});
  }

  void remove(std::size_t begin, std::size_t size) {
    by_begin_.erase({begin, size});
    by_size_.erase({size, begin});
  }

  std::set<Keys::value_type> by_begin_;
  std::set<Keys::value_type> by_size_;
};

/// As a heap would, in n log n time.
void place_in_order_of_birth(std::span<const Lifetime> buffers, ArenaLayout& layout) {
  // Within a step, all births come before any death.
  Keys events;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].bytes == 0) continue;
    events.emplace_back(2 * static_cast<std::size_t>(buffers[i].first_step), i);
    events.emplace_back((2 * static_cast<std::size_t>(buffers[i].last_step)) + 1, i);
  }
  std::ranges::sort(events);
  FreeList gaps;
  for (const auto& [time, i] : events) {
    if (time % 2 == 0) {
      layout.offsets[i] = gaps.take(buffers[i].bytes, layout.bytes);
    } else {
      gaps.give_back(layout.offsets[i], buffers[i].bytes);
    }
  }
}

}  // namespace

ArenaLayout lay_out_arena(std::span<const Lifetime> buffers, std::size_t alignment) {
  std::vector<Lifetime> aligned(buffers.begin(), buffers.end());
  for (Lifetime& life : aligned) life.bytes = (life.bytes + alignment - 1) / alignment * alignment;
  ArenaLayout layout{std::vector<std::size_t>(buffers.size())};
  (buffers.size() <= kMostForLargestFirst ? place_largest_first : place_in_order_of_birth)(aligned, layout);
  return layout;
}

}  // namespace minirt::runtime
