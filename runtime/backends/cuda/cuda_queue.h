// A DeviceQueue on a CUDA stream.
#pragma once

#include <memory>

#include "backends/accelerator.h"
#include "backends/cuda/cuda_calls.h"

namespace minirt::runtime {

/// On the caller's `stream`, or on a new one if that is null.
std::unique_ptr<DeviceQueue> make_cuda_queue(const CudaDeviceInfo& device, cudaStream_t stream);

}  // namespace minirt::runtime
