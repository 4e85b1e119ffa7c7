// The emulated machine: what tests can change about it, and what they can ask of it.
//
// Work on a stream is put off until something waits for it, so that a missing wait shows.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "cuda_emulator/block.h"

namespace minirt::emulator {

/// By default, one discrete GPU with as many multiprocessors as an AGX Orin.
struct Machine {
  bool has_driver = true;
  int devices = 1;
  int multiprocessors = 16;
  bool integrated = false;
  /// A cap on the bytes of device memory in use.
  std::size_t memory = ~std::size_t{0};
};

struct Counters {
  /// Kernels that the host launched or captured, and those that ran.
  std::size_t launches = 0;
  std::size_t kernels_run = 0;
  std::size_t captures = 0;
  std::size_t graph_launches = 0;
  std::size_t streams_created = 0;
  std::size_t allocations = 0;
  /// By cudaMemcpy() and cudaMemcpyAsync().
  std::size_t bytes_uploaded = 0;
  std::size_t bytes_downloaded = 0;
};

/// Neither may be touched while another thread calls the runtime.
inline Machine machine;
inline Counters counters;

/// A fault in the kernel is reported by the next wait. Unlike on hardware, the device then works again.
cudaError_t enqueue(Launch launch, cudaStream_t stream);

}  // namespace minirt::emulator
