// Finds a GPU, and owns what all Sessions on it share.
#include <algorithm>

#include "backends/accelerator.h"
#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/cuda_calls.h"
#include "backends/cuda/cuda_queue.h"

namespace minirt::runtime {
namespace {

class CudaDevice final : public Accelerator {
 public:
  explicit CudaDevice(const CudaDeviceInfo& info) : info_(info), backend_(info) {}

  const Backend& backend() const override { return backend_; }

  /// On an integrated GPU too: Orin does not cache pinned memory on the GPU's side.
  ir::Block allocate(std::size_t bytes) const override {
    const DeviceScope scope(info_.context);
    void* memory = nullptr;
    if (const cudaError_t status = cudaMalloc(&memory, std::max<std::size_t>(bytes, 1)); status != cudaSuccess) {
      check_cuda(status, ir::text("allocating ", ir::describe_bytes(static_cast<double>(bytes)), " of device memory"));
    }
    return {static_cast<std::byte*>(memory), CudaRelease<cudaFree>{info_.context}};
  }

  MappedMemory allocate_mapped(std::size_t bytes) const override {
    const DeviceScope scope(info_.context);
    void* memory = nullptr;
    check_cuda(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), "allocating pinned memory");
    MappedMemory mapped{{static_cast<std::byte*>(memory), CudaRelease<cudaFreeHost>{info_.context}}};
    check_cuda(cudaHostGetDevicePointer(&mapped.on_device, memory, 0), "mapping pinned memory");
    return mapped;
  }

  /// A kernel that meets a wrong address ends all use of CUDA in the process. Managed and mapped memory serve both
  /// sides.
  void check_memory(const Tensor& tensor, bool on_device, std::string_view role, std::string_view name) const override {
    if (tensor.size_in_bytes() == 0) return;
    const DeviceScope scope(info_.context);
    const auto check = [&](const std::byte* address, const char* which) {
      const auto refuse = [&](const auto&... cause) {
        fail(ErrorCode::InvalidArgument, role, " '", name, "' is labelled as ", on_device ? "device" : "host",
             " memory, but ", which, cause...);
      };
      cudaPointerAttributes found{};
      // The runtime may decline to describe the memory of a context that is not a primary one.
      if (!cuda_succeeds(cudaPointerGetAttributes(&found, address))) return;
      if (found.type == cudaMemoryTypeDevice && (!on_device || found.device != info_.index)) {
        refuse(" is on CUDA device ", found.device, on_device ? ", which is not the model's" : "");
      }
      if (on_device && found.type != cudaMemoryTypeDevice && found.devicePointer != address) {
        refuse(" is not in memory that CUDA has allocated or mapped for the device");
      }
    };
    check(tensor.bytes(), "it");
    if (on_device) check(tensor.bytes() + tensor.size_in_bytes() - 1, "its last byte");
  }

  std::unique_ptr<DeviceQueue> make_queue(void* stream) const override {
    return make_cuda_queue(info_, static_cast<cudaStream_t>(stream));
  }

 private:
  CudaDeviceInfo info_;
  CudaBackend backend_;
};

void require_device(int index) {
  // Without a driver the call fails, and leaves the count as it is.
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    discard_cuda_error(status);
    fail(ErrorCode::Device, "no CUDA device can be used: the NVIDIA driver is missing, or too old for CUDA ",
         CUDART_VERSION / 1000, ".", CUDART_VERSION % 1000 / 10);
  }
  check_cuda(status, "looking for a CUDA device");
  if (index < 0 || index >= count)
    fail(ErrorCode::Device, "there is no CUDA device ", index, ": this machine has ", count);
}

int attribute(cudaDeviceAttr which, int index) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, which, index), "asking about the CUDA device");
  return value;
}

}  // namespace

std::unique_ptr<Accelerator> open_cuda_device(int index) {
  require_device(index);
  const CudaContext context = primary_context(index);
  const DeviceScope scope(context);
  CudaDeviceInfo info{
      .index = index,
      .context = context,
      .multiprocessors = attribute(cudaDevAttrMultiProcessorCount, index),
      .architecture = 10 * attribute(cudaDevAttrComputeCapabilityMajor, index) +
                      attribute(cudaDevAttrComputeCapabilityMinor, index),
      .integrated = attribute(cudaDevAttrIntegrated, index) != 0,
  };
  if (const cudaError_t status = kernels::cuda::probe_kernels(info.overlaps_kernels); status != cudaSuccess) {
    check_cuda(status, ir::text("loading the kernels for sm_", info.architecture,
                                ", which CMAKE_CUDA_ARCHITECTURES must cover,"));
  }
  return std::make_unique<CudaDevice>(info);
}

}  // namespace minirt::runtime
