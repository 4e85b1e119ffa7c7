// Transposes vectors, and sums their lanes several at a time.
#pragma once

#include "simd/lanes.h"

namespace minirt::kernels::MINIRT_ISA {

/// Sees `a` over `b` as 2x2 matrices of blocks of kBlock lanes, and transposes each.
template <int kBlock>
MINIRT_INLINE void swap_blocks(Vec& a, Vec& b) {
  const Vec upper = shuffle(a, b, [](int lane) { return (lane & kBlock) == 0 ? lane : kLanes + lane - kBlock; });
  b = shuffle(a, b, [](int lane) { return (lane & kBlock) == 0 ? lane + kBlock : kLanes + lane; });
  a = upper;
}

template <int kBlock = kLanes / 2>
MINIRT_INLINE void transpose_square(Vec (&rows)[kLanes]) {
#pragma GCC unroll 16
  for (int row = 0; row < kLanes; ++row) {
    if ((row & kBlock) == 0) swap_blocks<kBlock>(rows[row], rows[row + kBlock]);
  }
  if constexpr (kBlock > 1) transpose_square<kBlock / 2>(rows);
}

/// Lane i, for i < kCount, is the sum of all lanes of vectors[i]. kCount is a power of two.
template <int kCount, int kBlock = 1>
MINIRT_INLINE Vec lane_sums(const Vec (&vectors)[kCount]) {
  if constexpr (kBlock == kLanes) {
    return vectors[0];
  } else {
    Vec halved[(kCount + 1) / 2];
    for (int i = 0; i < kCount; i += 2) {
      Vec a = vectors[i];
      Vec b = vectors[kCount == 1 ? i : i + 1];
      swap_blocks<kBlock>(a, b);
      halved[i / 2] = a + b;
    }
    return lane_sums<(kCount + 1) / 2, 2 * kBlock>(halved);
  }
}

}  // namespace minirt::kernels::MINIRT_ISA
