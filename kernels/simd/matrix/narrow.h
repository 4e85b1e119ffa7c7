// Panels whose weights stay 16 or 8 bits wide in memory, and become floats only as they are multiplied.
#pragma once

#include "simd/matrix/microkernel.h"

namespace minirt::kernels::MINIRT_ISA {

/// A narrow panel is [depth][width] codes. Bytes are unsigned, and follow a row of scales and one of zero points.
/// This is the room, in floats, that each column of that width takes.
int64_t narrow_column_size(const ProductPlan& plan);

/// Writes the output channels `columns` of all groups as one panel.
void pack_narrow_panel(const ProductPlan& plan, const void* weight, Range columns, float* panel);

inline constexpr int64_t kNarrowScratchSize = kSliceDepth * Panels::kMaxWidth * kLanes;

/// As multiply_by_panel(), and by the plan's alpha. `scratch` holds kNarrowScratchSize floats.
void multiply_by_narrow_panel(const ProductPlan& plan, const Rows& rows, const float* panel, int64_t columns,
                              const Target& target, float* scratch);

}  // namespace minirt::kernels::MINIRT_ISA
