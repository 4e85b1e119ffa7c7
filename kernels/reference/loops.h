// Walks a LoopNest in plain code.
#pragma once

#include <array>
#include <cstdint>

#include "params/loop_nest.h"

namespace minirt::kernels::reference {

/// The offset of one element in each operand.
using Offsets = std::array<std::int64_t, 3>;

/// How often the innermost loop is run.
std::int64_t row_count(const LoopNest& loops);

/// Where run number `row` of the innermost loop starts.
Offsets row_offsets(const LoopNest& loops, std::int64_t row);

/// Calls `body(offsets)` for each element of the rows [first, last).
template <typename Body>
void for_each_element(const LoopNest& loops, std::int64_t first, std::int64_t last, const Body& body) {
  const int inner = loops.depth - 1;
  for (std::int64_t row = first; row < last; ++row) {
    Offsets at = row_offsets(loops, row);
    for (std::int64_t i = 0; i < loops.extent[inner]; ++i) {
      body(at);
      for (int operand = 0; operand < 3; ++operand) at[operand] += loops.stride[operand][inner];
    }
  }
}

}  // namespace minirt::kernels::reference
