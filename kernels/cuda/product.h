// What the kernels of convolutions and matrix products have in common.
#pragma once

#include <cstdint>

#include "cuda/launch.h"
#include "params/elementwise.h"

namespace minirt::kernels::cuda {

struct ProductTensors {
  /// The image, or the left matrix.
  Source x;
  /// The packed weights, or the right matrix.
  Source weights;
  const float* bias = nullptr;
  Source residual;
  Target y;
  /// See Workspace.
  float* partial_sums = nullptr;
  std::uint32_t* arrivals = nullptr;
};

/// The elements of ProductTensors' scratch memory that a kernel needs. The arrivals must be zero at the first launch,
/// and every launch leaves them so.
struct Workspace {
  std::int64_t partial_sums = 0;
  std::int64_t arrivals = 0;
};

/// y = epilogue(alpha * sums), in rows that are pixels or the rows of a matrix.
struct OutputParams {
  float alpha = 1;
  Epilogue epilogue;
  int residual_stride = 0;
  int y_stride = 0;
};

/// Sets one element of packed weights in host memory.
inline void store_weight(void* packed, DType dtype, std::int64_t index, float weight) {
  if (dtype == DType::Float16) {
    static_cast<Float16*>(packed)[index] = Float16(weight);
  } else {
    static_cast<float*>(packed)[index] = weight;
  }
}

}  // namespace minirt::kernels::cuda
