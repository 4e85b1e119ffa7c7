#include "reference/loops.h"

namespace minirt::kernels::reference {

std::int64_t row_count(const LoopNest& loops) {
  std::int64_t rows = 1;
  for (int loop = 0; loop < loops.depth - 1; ++loop) rows *= loops.extent[loop];
  return rows;
}

Offsets row_offsets(const LoopNest& loops, std::int64_t row) {
  Offsets offsets{};
  for (int loop = loops.depth - 2; loop >= 0; --loop) {
    const std::int64_t index = row % loops.extent[loop];
    row /= loops.extent[loop];
    for (int operand = 0; operand < 3; ++operand) offsets[operand] += index * loops.stride[operand][loop];
  }
  return offsets;
}

}  // namespace minirt::kernels::reference
