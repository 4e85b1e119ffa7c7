// The emulated machine, whose GPUs are discrete and have as many multiprocessors as an AGX Orin.
//
// Work on a stream is put off until something waits for it, so that a missing wait shows.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda_emulator/block.h"

namespace minirt::emulator {

/// What only the emulator can vary. tests/cuda/spy varies the rest, on a GPU too.
struct Machine {
  bool has_driver = true;
  int devices = 1;
};

/// It may not be touched while another thread calls the runtime.
inline Machine machine;

/// A fault in the kernel is reported by the next wait. Unlike on hardware, the device then works again.
inline cudaError_t enqueue(const Launch& launch, cudaStream_t stream) {
  const cudaLaunchConfig_t config{stream};
  return cudaLaunchKernelExC(&config, &launch, nullptr);
}

}  // namespace minirt::emulator
