// Two loops of a LoopNest, which is what an elementwise kernel is given at a time.
#pragma once

#include <cstdint>

namespace minirt::kernels {

/// In operand k, element [row][column] lies at row * row_stride[k] + column * step[k]. Operand 0 is the output.
struct Block {
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t row_stride[3] = {};
  std::int64_t step[3] = {};
};

}  // namespace minirt::kernels
