// The inner loops that nearly all multiplications go through.
#pragma once

#include "simd/matrix/epilogue.h"

namespace minirt::kernels::MINIRT_ISA {

/// The left-hand matrix of a product, read where it lies. Each row is `segments` runs of `length` floats.
struct Rows {
  /// [segments][count]. A run starts `offset` floats past its pointer.
  const float* const* starts = nullptr;
  int64_t count = 0;
  int64_t segments = 1;
  int64_t length = 0;
  int64_t offset = 0;
  /// What the starts in the padding point at, if there are any.
  const float* zeros = nullptr;
};

/// Multiplies by one packed panel of `columns` columns. With `prefetch`, the memory after the panel is on its way
/// into the cache by the end.
void multiply_by_panel(const Rows& rows, const float* panel, int64_t columns, const Target& target, bool prefetch);

/// Multiplies by `columns` contiguous columns that are `column_stride` apart, and by `alpha`.
void multiply_by_columns(const Rows& rows, const float* weight, int64_t column_stride, int64_t columns, float alpha,
                         const Target& target);

}  // namespace minirt::kernels::MINIRT_ISA
