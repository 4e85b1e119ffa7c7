// How Winograd's method cuts up a convolution.
#pragma once

#include "simd/matrix/geometry.h"

namespace minirt::kernels::MINIRT_ISA {

/// The output pixels of one tile. An axis on which that is 1 is convolved directly.
struct TileShape {
  int height = 1;
  int width = 1;
};

/// The products along an axis on which a tile has that many outputs.
inline int64_t point_count(int outputs) { return outputs == 1 ? 1 : outputs + 2; }

/// What a method does to a window: it transforms each of the last two axes that it can.
TileShape tile_shape(const Window& window, ConvMethod method);

/// The transforms are for three taps. A longer kernel is cut into such segments, the last filled up with zeros, and
/// along an axis that is not transformed each tap is a segment. Each segment's inputs are transformed on their own,
/// and then count as further channels.
struct Tiling {
  Tiling(const ConvParams& params, TileShape shape);

  /// A convolution with an output pixel for each tile, whose windows hold all inputs of that tile.
  ConvParams windows;
  int64_t tiles;
  /// The products for each tile and segment.
  int64_t points;
  int64_t segments_down;
  int64_t segments_across;
  /// Of each point's product: [segment][input channel of one group].
  int64_t depth;
};

/// The most taps in a kernel that is transformed.
inline constexpr int kMostWinogradTaps = 128;

}  // namespace minirt::kernels::MINIRT_ISA
