#include "backends/cuda/cuda_queue.h"

#include <algorithm>
#include <cstring>

#include "cuda/elementwise.h"

namespace minirt::runtime {
namespace {

using OwnedStream = CudaHandle<cudaStream_t, cudaStreamDestroy>;
using Graph = CudaHandle<cudaGraph_t, cudaGraphDestroy>;
using ExecutableGraph = CudaHandle<cudaGraphExec_t, cudaGraphExecDestroy>;
using PinnedMemory = CudaHandle<std::byte*, cudaFreeHost>;

constexpr std::size_t kStagingBytes = std::size_t{8} << 20;
/// An upload goes in pieces, so that the GPU fetches one while the CPU stages the next.
constexpr std::size_t kPieceBytes = std::size_t{1} << 20;
constexpr std::size_t kPieceAlignment = 256;

class GraphRecording final : public Recording {
 public:
  GraphRecording(const Graph& graph, cudaStream_t stream) : stream_(stream) {
    cudaGraphExec_t executable = nullptr;
    check_cuda(cudaGraphInstantiateWithFlags(&executable, graph.get(), 0), "instantiating a CUDA graph");
    executable_.reset(executable);
  }

  void replay() override { check_cuda(cudaGraphLaunch(executable_.get(), stream_), "launching a CUDA graph"); }

 private:
  ExecutableGraph executable_;
  cudaStream_t stream_;
};

/// Host data passes through a staging area of pinned memory. A discrete GPU's copy engine reads that. An integrated GPU
/// has it mapped, and a kernel moves the bytes between it and the cached memory that all other kernels work on.
class CudaQueue final : public DeviceQueue {
 public:
  CudaQueue(const CudaDeviceInfo& device, cudaStream_t stream) : device_(device), stream_(stream) {
    const DeviceScope scope(device.index);
    // The legacy stream cannot be captured, but a blocking stream keeps in step with it.
    if (stream == nullptr || stream == cudaStreamLegacy) {
      check_cuda(cudaStreamCreateWithFlags(&stream_, stream == nullptr ? cudaStreamNonBlocking : cudaStreamDefault),
                 "creating a CUDA stream");
      own_stream_.reset(stream_);
    }
  }

  ~CudaQueue() override {
    if (staged_ > 0) discard_cuda_error(cudaStreamSynchronize(stream_));
  }

  void with_device(FunctionRef<void()> work) override {
    const DeviceScope scope(device_.index);
    work();
  }

  void* stream() const override { return stream_; }

  void upload(const std::byte* host, std::byte* device, std::size_t bytes) override {
    for (std::size_t done = 0; done < bytes; done += kPieceBytes) {
      const std::size_t size = std::min(kPieceBytes, bytes - done);
      std::byte* piece = stage(size);
      std::memcpy(piece, host + done, size);
      check_cuda(device_.integrated ? copy_in_kernel(mapped(piece), device + done, size)
                                    : cudaMemcpyAsync(device + done, piece, size, cudaMemcpyHostToDevice, stream_),
                 "copying to the CUDA device");
    }
  }

  void download(const std::byte* device, std::byte* host, std::size_t bytes) override {
    constexpr std::string_view kAction = "copying from the CUDA device";
    if (bytes == 0) return;
    if (!device_.integrated) {
      check_cuda(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream_), kAction);
      synchronize();
      return;
    }
    for (std::size_t done = 0; done < bytes; done += kStagingBytes) {
      const std::size_t size = std::min(kStagingBytes, bytes - done);
      std::byte* piece = stage(size);
      check_cuda(copy_in_kernel(device + done, mapped(piece), size), kAction);
      synchronize();
      std::memcpy(host + done, piece, size);
    }
  }

  void synchronize() override {
    check_cuda(cudaStreamSynchronize(stream_), "running on the CUDA device");
    staged_ = 0;
  }

  std::unique_ptr<Recording> record(FunctionRef<void()> launch) override {
    check_cuda(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal), "starting to capture a CUDA graph");
    Graph graph;
    try {
      launch();
    } catch (...) {
      discard_cuda_error(end_capture(graph));
      throw;
    }
    check_cuda(end_capture(graph), "capturing a CUDA graph");
    return std::make_unique<GraphRecording>(graph, stream_);
  }

 private:
  cudaError_t end_capture(Graph& graph) {
    cudaGraph_t captured = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream_, &captured);
    graph.reset(captured);
    return status;
  }

  /// A piece of the staging area that no queued work uses.
  std::byte* stage(std::size_t bytes) {
    if (!staging_) allocate_staging();
    if (staged_ + bytes > kStagingBytes) synchronize();
    std::byte* piece = staging_.get() + staged_;
    staged_ += kernels::cuda::round_up(static_cast<int64_t>(bytes), kPieceAlignment);
    return piece;
  }

  void allocate_staging() {
    void* memory = nullptr;
    check_cuda(cudaHostAlloc(&memory, kStagingBytes, device_.integrated ? cudaHostAllocMapped : cudaHostAllocDefault),
               "allocating pinned memory");
    PinnedMemory staging(static_cast<std::byte*>(memory));
    if (device_.integrated) check_cuda(cudaHostGetDevicePointer(&mapped_staging_, memory, 0), "mapping pinned memory");
    staging_ = std::move(staging);
  }

  std::byte* mapped(const std::byte* piece) const {
    return static_cast<std::byte*>(mapped_staging_) + (piece - staging_.get());
  }

  cudaError_t copy_in_kernel(const std::byte* from, std::byte* to, std::size_t bytes) const {
    return kernels::cuda::copy_bytes(from, to, bytes, {stream_});
  }

  CudaDeviceInfo device_;
  cudaStream_t stream_;
  OwnedStream own_stream_;
  PinnedMemory staging_;
  void* mapped_staging_ = nullptr;
  /// The bytes at the start of the staging area that have been handed out since the stream was last idle.
  std::size_t staged_ = 0;
};

}  // namespace

std::unique_ptr<DeviceQueue> make_cuda_queue(const CudaDeviceInfo& device, cudaStream_t stream) {
  return std::make_unique<CudaQueue>(device, stream);
}

}  // namespace minirt::runtime
