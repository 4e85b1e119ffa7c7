// Samples images at the points of a grid.
#pragma once

#include <cstdint>

#include "reference/sampling.h"

namespace minirt::kernels::reference {

enum class GridInterpolation : std::uint8_t { Linear, Cubic, Nearest };
enum class GridPadding : std::uint8_t { Zeros, Border, Reflection };

/// The grid is [batch][points][axes], with coordinates in [-1, 1] from the innermost axis to the outermost. The
/// output is [batch][points][channels].
struct GridSampleParams {
  ImageSize image;
  std::int64_t points = 0;
  GridInterpolation interpolation = GridInterpolation::Linear;
  GridPadding padding = GridPadding::Zeros;
  bool align_corners = false;
};

/// Computes the points [first, last), counted through the batch. T is float or double.
template <typename T>
void grid_sample(const GridSampleParams& params, const T* x, const T* grid, T* y, std::int64_t first,
                 std::int64_t last);

}  // namespace minirt::kernels::reference
