// One pixel of a perspective warp, for the CPU and the GPU alike.
#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define MY_OPS_HOST_DEVICE __host__ __device__
#else
#define MY_OPS_HOST_DEVICE
#endif

namespace my_ops {

/// The result's height and width.
inline constexpr int kWarpedSize = 8;

struct Warp {
  const float* image;
  std::int64_t height;
  std::int64_t width;
  /// 3x3, from the image's (x, y, 1) to the result's.
  const float* matrix;
  float* result;
};

/// Zero outside the image.
MY_OPS_HOST_DEVICE inline double pixel_at(const Warp& warp, double y, double x) {
  const bool inside = y >= 0 && y < static_cast<double>(warp.height) && x >= 0 && x < static_cast<double>(warp.width);
  return inside ? warp.image[(static_cast<std::int64_t>(y) * warp.width) + static_cast<std::int64_t>(x)] : 0;
}

/// Component `row` of the inverse matrix times (x, y, 1), up to a factor that all three share.
MY_OPS_HOST_DEVICE inline double inverse_row(const float* matrix, int row, int x, int y) {
  const float* b = matrix + ((row + 1) % 3);
  const float* c = matrix + ((row + 2) % 3);
  const auto cross = [&](int i, int j) { return (double{b[i]} * c[j]) - (double{b[j]} * c[i]); };
  return (cross(3, 6) * x) + (cross(6, 0) * y) + cross(0, 3);
}

MY_OPS_HOST_DEVICE inline void warp_pixel(const Warp& warp, int x, int y) {
  constexpr double kSteps = 32;  // Source coordinates are rounded to 1/32 pixel, as OpenCV rounds them.
  constexpr double kFarOutside = 1e12;
  const double w = inverse_row(warp.matrix, 2, x, y);
  const auto source = [&](int row) {
    const double steps = rint(inverse_row(warp.matrix, row, x, y) * (w != 0 ? kSteps / w : 0));
    return fmin(fmax(steps, -kFarOutside), kFarOutside) / kSteps;
  };
  const double source_x = source(0);
  const double source_y = source(1);
  const double left = floor(source_x);
  const double top = floor(source_y);
  const auto along_row = [&](double row) {
    return (pixel_at(warp, row, left) * (1 - (source_x - left))) + (pixel_at(warp, row, left + 1) * (source_x - left));
  };
  const double value = (along_row(top) * (1 - (source_y - top))) + (along_row(top + 1) * (source_y - top));
  warp.result[(y * kWarpedSize) + x] = static_cast<float>(value);
}

/// The pointers are the GPU's. Returns null, or what went wrong.
const char* launch_warp(const Warp& warp, void* stream);

}  // namespace my_ops
