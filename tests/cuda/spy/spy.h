// Stands between minirt and the CUDA runtime, the real one or the emulator, by the linker's --wrap.
//
// Nothing here may be touched while another thread calls the runtime.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <optional>

namespace minirt::spy {

struct Counters {
  /// Kernels that the host launched or captured, but for those that take the place of copies on an integrated GPU.
  std::size_t launches = 0;
  std::size_t captures = 0;
  std::size_t graph_launches = 0;
  std::size_t instantiations = 0;
  /// Those that succeeded.
  std::size_t graph_updates = 0;
  /// For a stream or an event.
  std::size_t waits = 0;
  std::size_t streams_created = 0;
  std::size_t allocations = 0;
  /// By cudaMemcpyAsync().
  std::size_t bytes_uploaded = 0;
  std::size_t bytes_downloaded = 0;
};

/// How the GPU is made to differ from what it is.
struct Pretence {
  std::optional<int> multiprocessors;
  std::optional<bool> integrated;
  /// A cap on the bytes of device memory in use. Beyond it the runtime is asked for more than any GPU has, so that the
  /// failure, and the state that it leaves, are the runtime's own.
  std::optional<std::size_t> memory;
  /// Freed device memory is overwritten and held back, so that no address comes twice.
  bool keeps_freed_memory = false;
  /// There is no memory to instantiate a graph in.
  bool refuses_graphs = false;
};

inline Counters counters;
inline Pretence pretence;

std::size_t device_bytes_in_use();

/// For Pretence::keeps_freed_memory. False too if nothing was freed.
bool freed_memory_is_untouched();
void release_freed_memory();

/// Queues the work on its stream, as often as it is called.
using Launch = std::function<cudaError_t()>;
using LaunchHook = std::function<cudaError_t(const Launch& launch, cudaStream_t stream)>;

/// If set, these are called in place of each launch of a kernel, and of a graph.
inline LaunchHook around_kernels;
inline LaunchHook around_graphs;

}  // namespace minirt::spy
