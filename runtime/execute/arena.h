// Lays buffers out in one block of memory, so that those which are never alive together share it.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace minirt::runtime {

/// A buffer is alive in the steps [first_step, last_step].
struct Lifetime {
  std::size_t bytes = 0;
  int first_step = 0;
  int last_step = 0;
};

struct ArenaLayout {
  /// For each buffer, a multiple of the alignment.
  std::vector<std::size_t> offsets;
  std::size_t bytes = 0;
};

ArenaLayout lay_out_arena(std::span<const Lifetime> buffers, std::size_t alignment);

}  // namespace minirt::runtime
