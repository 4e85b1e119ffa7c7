// The warp on the GPU, one thread to a pixel.
#include <cuda_runtime.h>

#include "warp_pixel.h"

namespace my_ops {
namespace {

__global__ void warp_kernel(Warp warp) {
  warp_pixel(warp, static_cast<int>(threadIdx.x), static_cast<int>(threadIdx.y));
}

}  // namespace

const char* launch_warp(const Warp& warp, void* stream) {
  warp_kernel<<<1, dim3(kWarpedSize, kWarpedSize), 0, static_cast<cudaStream_t>(stream)>>>(warp);
  const cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

}  // namespace my_ops
