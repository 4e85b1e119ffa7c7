// A product's constant weight, where it is stored in fewer bits than the floats that it stands for.
#pragma once

#include <cstdint>

#include "params/product.h"

namespace minirt::runtime {

/// cmake/shrink.cmake says which builds go without.
#ifdef MINIRT_WITHOUT_NARROW_WEIGHTS
inline constexpr bool kHasNarrowWeights = false;
#else
inline constexpr bool kHasNarrowWeights = true;
#endif

/// It outlasts the kernels. The weight's Operand has the codes' type, and no gaps.
struct NarrowWeight {
  kernels::WeightCoding coding;
  /// A hash of the coding, which tells apart the packed forms of codes that products share.
  std::uint64_t fingerprint = 0;
};

}  // namespace minirt::runtime
