// Shares the elements of a LoopNest among threads, as blocks of rows and columns.
#pragma once

#include <cstdint>

#include "core/ir_names.h"
#include "core/threads/thread_pool.h"
#include "params/block.h"
#include "params/loop_nest.h"
#include "reference/loops.h"

namespace minirt::runtime {

/// Where a block's first element lies in each operand.
using kernels::reference::Offsets;

using BlockBody = FunctionRef<void(const Offsets& at, const kernels::Block& block)>;

/// Covers `loops` with blocks whose columns run along its innermost loop, and whose rows along the next. `cost` is
/// the rough time of one element in cycles. Threads take multiples of `grain` elements.
void for_each_block(ThreadPool& threads, const kernels::LoopNest& loops, double cost, BlockBody body,
                    int64_t grain = 256);

}  // namespace minirt::runtime
