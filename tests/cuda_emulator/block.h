// Runs a kernel, one block after another, with a fiber for each thread.
//
// Blocks, warps and lanes take their turns in a shuffled order, and a warp runs on alone until it meets a barrier. So a
// kernel that lacks a barrier reads shared memory too early or too late, and that memory starts out as NaN.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace minirt::emulator {

inline constexpr int kLanes = 32;

/// Fills fresh memory. It reads as NaN in every floating-point type.
inline constexpr int kPoison = 0xff;

/// CUDA's dim3, without the third axis.
struct Extent {
  Extent(unsigned along_x = 1, unsigned along_y = 1) : x(along_x), y(along_y) {}

  unsigned x;
  unsigned y;
};

struct Launch {
  Extent grid;
  int threads = 0;
  int shared_bytes = 0;
  std::function<void()> kernel;
};

struct Fault {
  cudaError_t code = cudaSuccess;
  const char* cause = nullptr;
};

/// Returns the first fault. Only one launch may run at a time.
Fault run_kernel(const Launch& launch);

// The rest is for the thread that is running.

struct PendingCopy {
  void* to;
  /// Null for zeros.
  const void* from;
  int group;
};

struct ThreadState {
  bool has_awaited_earlier_kernels = false;
  int committed_groups = 0;
  std::vector<PendingCopy> copies;
};

struct Position {
  Extent thread;
  Extent block;
  Extent grid;
  std::byte* shared_memory = nullptr;
  int shared_bytes = 0;
  ThreadState* state = nullptr;
};

extern Position position;

inline bool is_in_shared_memory(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(position.shared_memory) <
         static_cast<std::uintptr_t>(position.shared_bytes);
}

/// The block still runs to its end, but the launch stops there.
void report_fault(cudaError_t code, const char* cause);

/// Waits for all threads of the block that have not ended, and tells whether any of them voted true.
bool block_barrier(bool vote);

/// Gets the `operands` of each lane.
using WarpInstruction = void (*)(void* const* operands);

/// Waits for all lanes of the warp, and has `instruction` called once for them.
void execute_in_warp(WarpInstruction instruction, void* operands);

}  // namespace minirt::emulator
