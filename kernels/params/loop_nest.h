// Walks up to three strided operands of one shape together.
#pragma once

#include <cstdint>

namespace minirt::kernels {

inline constexpr int kMaxLoops = 12;

/// Loops from the outermost to the innermost; there is at least one. Operand 0 is the output. Strides count
/// elements, and those of inputs may be zero or negative.
struct LoopNest {
  int depth = 1;
  std::int64_t extent[kMaxLoops] = {};
  std::int64_t stride[3][kMaxLoops] = {};
};

}  // namespace minirt::kernels
