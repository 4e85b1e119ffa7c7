// What every CUDA launcher takes.
//
// A launcher queues kernels on a stream, allocates nothing, and returns the first error. Kernels index with 32 bits, so
// no tensor, with its gaps and its padding, may span more than kMaxElements. No output is empty.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "minirt/dtype.hpp"

namespace minirt::kernels::cuda {

inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 30;

struct Stream {
  cudaStream_t handle = nullptr;
  /// Lets a kernel be set up while the one before it still runs. See probe_kernels().
  bool overlap = false;
};

/// Device memory to read: float32 or float16, except in copy(). Null data is an absent operand.
struct Source {
  const void* data = nullptr;
  DType dtype = DType::Float32;
};

/// The same, to write.
struct Target {
  void* data = nullptr;
  DType dtype = DType::Float32;

  operator Source() const { return {data, dtype}; }
};

/// Fails if this build holds no code for the current device. Otherwise tells whether Stream::overlap may be set.
cudaError_t probe_kernels(bool& may_overlap);

constexpr int element_size(DType dtype) {
  using enum DType;
  if (dtype == Float32 || dtype == Int32 || dtype == UInt32) return 4;
  if (dtype == Float64 || dtype == Int64 || dtype == UInt64) return 8;
  return dtype == Bool || dtype == Int8 || dtype == UInt8 ? 1 : 2;
}

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return ceil_div(a, b) * b; }

inline bool is_aligned(const void* address, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(address) % bytes == 0;
}

/// Whether `lanes` elements can be moved at once, at every multiple of each stride from the start of `tensor`.
template <typename... Strides>
bool allows_vectors(Source tensor, int lanes, Strides... strides) {
  return tensor.data == nullptr ||
         (is_aligned(tensor.data, lanes * element_size(tensor.dtype)) && ((strides % lanes == 0) && ...));
}

}  // namespace minirt::kernels::cuda
