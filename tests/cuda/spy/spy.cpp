#include "cuda/spy/spy.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "cuda/elementwise.h"

// NOLINTBEGIN(readability-identifier-naming): these are the linker's names. ../CMakeLists.txt lists them too.

extern "C" {
decltype(cudaDeviceGetAttribute) __real_cudaDeviceGetAttribute, __wrap_cudaDeviceGetAttribute;
decltype(cudaMalloc) __real_cudaMalloc, __wrap_cudaMalloc;
decltype(cudaFree) __real_cudaFree, __wrap_cudaFree;
decltype(cudaHostAlloc) __real_cudaHostAlloc, __wrap_cudaHostAlloc;
decltype(cudaMemcpyAsync) __real_cudaMemcpyAsync, __wrap_cudaMemcpyAsync;
decltype(cudaStreamCreateWithFlags) __real_cudaStreamCreateWithFlags, __wrap_cudaStreamCreateWithFlags;
decltype(cudaStreamBeginCapture) __real_cudaStreamBeginCapture, __wrap_cudaStreamBeginCapture;
decltype(cudaLaunchKernelExC) __real_cudaLaunchKernelExC, __wrap_cudaLaunchKernelExC;
decltype(cudaGraphLaunch) __real_cudaGraphLaunch, __wrap_cudaGraphLaunch;
decltype(cudaGraphInstantiateWithFlags) __real_cudaGraphInstantiateWithFlags, __wrap_cudaGraphInstantiateWithFlags;
decltype(cudaGraphExecUpdate) __real_cudaGraphExecUpdate, __wrap_cudaGraphExecUpdate;
decltype(cudaStreamSynchronize) __real_cudaStreamSynchronize, __wrap_cudaStreamSynchronize;
decltype(cudaEventSynchronize) __real_cudaEventSynchronize, __wrap_cudaEventSynchronize;
}

namespace minirt::spy {

// ../CMakeLists.txt has the linker wrap copy_bytes() too, whose symbol is MINIRT_COPY_BYTES.
decltype(kernels::cuda::copy_bytes) real_copy_bytes asm("__real_" MINIRT_COPY_BYTES);
decltype(kernels::cuda::copy_bytes) wrapped_copy_bytes asm("__wrap_" MINIRT_COPY_BYTES);

namespace {

constexpr std::size_t kMoreThanAnyGpuHas = std::size_t{1} << 46;
/// It makes no NaN, which a kernel that strays there would write back unchanged.
constexpr std::byte kFreedByte{0x3c};

/// The size of each, by its address.
using Blocks = std::map<void*, std::size_t>;

/// Never destroyed, because static objects may still hold memory.
Blocks& live = *new Blocks;
Blocks& freed = *new Blocks;
std::recursive_mutex books;
thread_local bool is_copying_bytes = false;

void count(std::size_t& counter, std::size_t amount = 1) {
  const std::lock_guard lock(books);
  counter += amount;
}

cudaError_t hold_back(void* memory, std::size_t bytes) {
  freed[memory] = bytes;
  const std::vector<std::byte> pattern(bytes, kFreedByte);
  cudaError_t status = cudaDeviceSynchronize();
  if (status == cudaSuccess) status = cudaMemcpy(memory, pattern.data(), bytes, cudaMemcpyHostToDevice);
  return status == cudaSuccess ? cudaDeviceSynchronize() : status;
}

}  // namespace

cudaError_t wrapped_copy_bytes(const void* from, void* to, std::size_t bytes, kernels::cuda::Stream stream) {
  is_copying_bytes = true;
  const cudaError_t status = real_copy_bytes(from, to, bytes, stream);
  is_copying_bytes = false;
  return status;
}

std::size_t device_bytes_in_use() {
  std::size_t total = 0;
  for (const auto& [memory, bytes] : live) total += bytes;
  return total;
}

bool freed_memory_is_untouched() {
  return !freed.empty() && std::ranges::all_of(freed, [](const auto& block) {
    std::vector<std::byte> contents(block.second);
    return cudaMemcpy(contents.data(), block.first, block.second, cudaMemcpyDeviceToHost) == cudaSuccess &&
           contents == std::vector(block.second, kFreedByte);
  });
}

void release_freed_memory() {
  for (const auto& [memory, bytes] : std::exchange(freed, {})) __real_cudaFree(memory);
}

}  // namespace minirt::spy

namespace spy = minirt::spy;

cudaError_t __wrap_cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const cudaError_t status = __real_cudaDeviceGetAttribute(value, attribute, device);
  if (attribute == cudaDevAttrMultiProcessorCount) *value = spy::pretence.multiprocessors.value_or(*value);
  if (attribute == cudaDevAttrIntegrated) *value = spy::pretence.integrated.value_or(*value != 0) ? 1 : 0;
  return status;
}

cudaError_t __wrap_cudaMalloc(void** memory, std::size_t bytes) {
  const std::lock_guard lock(spy::books);
  ++spy::counters.allocations;
  const bool fits = !spy::pretence.memory || spy::device_bytes_in_use() + bytes <= *spy::pretence.memory;
  const cudaError_t status = __real_cudaMalloc(memory, fits ? bytes : spy::kMoreThanAnyGpuHas);
  if (status == cudaSuccess) spy::live[*memory] = bytes;
  return status;
}

cudaError_t __wrap_cudaFree(void* memory) {
  const std::lock_guard lock(spy::books);
  const auto block = spy::live.extract(memory);
  return block && spy::pretence.keeps_freed_memory ? spy::hold_back(memory, block.mapped()) : __real_cudaFree(memory);
}

cudaError_t __wrap_cudaHostAlloc(void** memory, std::size_t bytes, unsigned flags) {
  spy::count(spy::counters.allocations);
  return __real_cudaHostAlloc(memory, bytes, flags);
}

cudaError_t __wrap_cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                                   cudaStream_t stream) {
  spy::count(kind == cudaMemcpyHostToDevice ? spy::counters.bytes_uploaded : spy::counters.bytes_downloaded, bytes);
  return __real_cudaMemcpyAsync(to, from, bytes, kind, stream);
}

cudaError_t __wrap_cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  spy::count(spy::counters.streams_created);
  return __real_cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t __wrap_cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  spy::count(spy::counters.captures);
  return __real_cudaStreamBeginCapture(stream, mode);
}

cudaError_t __wrap_cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void** arguments) {
  if (!spy::is_copying_bytes) spy::count(spy::counters.launches);
  const auto launch = [&] { return __real_cudaLaunchKernelExC(config, kernel, arguments); };
  return spy::around_kernels ? spy::around_kernels(launch, config->stream) : launch();
}

cudaError_t __wrap_cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  spy::count(spy::counters.graph_launches);
  const auto launch = [&] { return __real_cudaGraphLaunch(executable, stream); };
  return spy::around_graphs ? spy::around_graphs(launch, stream) : launch();
}

cudaError_t __wrap_cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                                 unsigned long long flags) {
  spy::count(spy::counters.instantiations);
  if (spy::pretence.refuses_graphs) return cudaErrorMemoryAllocation;
  return __real_cudaGraphInstantiateWithFlags(executable, graph, flags);
}

cudaError_t __wrap_cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph,
                                       cudaGraphExecUpdateResultInfo* info) {
  const cudaError_t status = __real_cudaGraphExecUpdate(executable, graph, info);
  if (status == cudaSuccess) spy::count(spy::counters.graph_updates);
  return status;
}

cudaError_t __wrap_cudaStreamSynchronize(cudaStream_t stream) {
  spy::count(spy::counters.waits);
  return __real_cudaStreamSynchronize(stream);
}

cudaError_t __wrap_cudaEventSynchronize(cudaEvent_t event) {
  spy::count(spy::counters.waits);
  return __real_cudaEventSynchronize(event);
}

// NOLINTEND(readability-identifier-naming)
