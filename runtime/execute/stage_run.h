// Runs one stage.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "execute/stage.h"

namespace minirt::runtime {

/// Memory that is reused from run to run, and replaced only to grow.
class ReusedBlock {
 public:
  /// At least `bytes`, with undefined contents.
  std::byte* reserve(std::size_t bytes, bool on_device, const Environment& environment);
  std::byte* data() const { return block_.get(); }

 private:
  ir::Block block_;
  std::size_t bytes_ = 0;
  bool on_device_ = false;
};

/// The memory of whichever stage runs at one depth of a plan. It lasts to the end of the run.
struct Frame {
  /// If not empty, it replaces the host arena.
  std::span<std::byte> callers_arena;
  std::array<ReusedBlock, 2> arenas;
  /// For each of Stage::run_sized.
  std::vector<ReusedBlock> run_sized;
  std::vector<Shape> run_sized_shapes;
};

/// Points a buffer at new memory. Recordings hold device addresses, so this may discard them.
void set_address(Stage& stage, const Anchor& anchor, std::byte* address);

/// The addresses of the stage's inherited values and outputs must be set.
void run_stage(Stage& stage, Frame& frame, Environment& environment);

/// The shape that a kernel gave an open value in the last run.
const Shape& shape_after_run(const Stage& stage, const Frame& frame, BufferId buffer);

}  // namespace minirt::runtime
