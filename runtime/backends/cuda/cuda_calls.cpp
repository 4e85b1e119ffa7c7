#include "backends/cuda/cuda_calls.h"

#include "ir/failure.h"

namespace minirt::runtime {

void check_cuda(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  discard_cuda_error(status);
  ir::fail(status == cudaErrorMemoryAllocation ? ErrorCode::OutOfMemory : ErrorCode::Device, action,
           " failed: ", cudaGetErrorString(status), " (CUDA error ", static_cast<int>(status), ")");
}

void discard_cuda_error(cudaError_t status) noexcept {
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
}

DeviceScope::DeviceScope(int index) : index_(index) {
  check_cuda(cudaGetDevice(&outer_), "asking for the current CUDA device");
  check_cuda(cudaSetDevice(index_), "selecting the CUDA device");
}

DeviceScope::~DeviceScope() {
  if (outer_ != index_) discard_cuda_error(cudaSetDevice(outer_));
}

}  // namespace minirt::runtime
