#include "backends/blocks.h"

#include <algorithm>

namespace minirt::runtime {
namespace {

using kernels::Block;
using kernels::LoopNest;

/// All of the two innermost loops.
Block inner_block(const LoopNest& loops) {
  const int inner = loops.depth - 1;
  Block block{.rows = inner > 0 ? loops.extent[inner - 1] : 1, .columns = loops.extent[inner]};
  for (int operand = 0; operand < 3; ++operand) {
    block.row_stride[operand] = inner > 0 ? loops.stride[operand][inner - 1] : 0;
    block.step[operand] = loops.stride[operand][inner];
  }
  return block;
}

/// Covers the elements [first, last) with as few blocks as it can.
void walk(const LoopNest& loops, const Block& whole, int64_t first, int64_t last, BlockBody body) {
  Block block = whole;
  for (; first < last; first += block.rows * block.columns) {
    const int64_t row = first / whole.columns;
    const int64_t column = first % whole.columns;
    block.columns = std::min(whole.columns - column, last - first);
    block.rows =
        block.columns < whole.columns ? 1 : std::min((last - first) / whole.columns, whole.rows - (row % whole.rows));
    Offsets at = kernels::reference::row_offsets(loops, row);
    for (int operand = 0; operand < 3; ++operand) at[operand] += column * block.step[operand];
    body(at, block);
  }
}

}  // namespace

void for_each_block(ThreadPool& threads, const LoopNest& loops, double cost, BlockBody body, int64_t grain) {
  const Block whole = inner_block(loops);
  const int64_t size = kernels::reference::row_count(loops) * whole.columns;
  if (size == 0) return;
  if (loops.depth <= 2 && (size <= grain || threads.size() == 1)) return body(Offsets{}, whole);
  threads.parallel_for((size + grain - 1) / grain, cost * static_cast<double>(grain),
                       [&](int64_t begin, int64_t end, int /*thread*/) {
                         walk(loops, whole, begin * grain, std::min(end * grain, size), body);
                       });
}

}  // namespace minirt::runtime
