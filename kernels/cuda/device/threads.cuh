// Kernels in which each thread has one item of work.
#pragma once

#include <cstdint>

#include "cuda/launch.h"
#include "simt.cuh"

namespace minirt::kernels::cuda {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xffffffffU;

/// Small blocks spread the small layers of a batch of one over more multiprocessors.
inline constexpr int kBlockThreads = 128;

/// The elements that a thread moves at once, where the addresses allow it.
inline constexpr int kVector = 4;

/// Launches at least `count` threads.
template <typename Arguments>
cudaError_t launch_threads(void (*kernel)(Arguments), std::int64_t count, Stream stream, const Arguments& arguments) {
  const dim3 grid(static_cast<unsigned>(ceil_div(count, kBlockThreads)));
  return launch_kernel(kernel, grid, kBlockThreads, 0, stream, arguments);
}

/// Among those of launch_threads().
__device__ inline int thread_number() { return static_cast<int>(blockIdx.x * kBlockThreads + threadIdx.x); }

__device__ inline int thread_in_block() { return static_cast<int>(threadIdx.x); }

}  // namespace minirt::kernels::cuda
