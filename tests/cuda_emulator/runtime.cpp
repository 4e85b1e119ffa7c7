// The CUDA runtime's calls: devices, memory, streams, events and graphs.
#include <chrono>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "cuda_emulator/device_memory.h"
#include "cuda_emulator/emulator.h"

namespace emulator = minirt::emulator;
using emulator::Fault;
using emulator::machine;
using emulator::MemoryKind;

using Work = std::vector<std::function<Fault()>>;

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.

struct CUstream_st {
  int device = 0;
  Work queued;
  std::optional<Work> captured;
  /// Whether a call that capturing forbids has been made.
  bool capture_spoiled = false;
  Fault fault;
};

struct CUevent_st {
  /// When its stream reached its latest record. The queued work shares it, and so may outlive the event.
  using Moment = std::optional<std::chrono::steady_clock::time_point>;
  std::shared_ptr<Moment> reached;
};

struct CUgraph_st {
  Work work;
};

struct CUgraphExec_st {
  Work work;
};

CUstream_st* const cudaStreamLegacy = new CUstream_st;

namespace {

constexpr cudaDeviceProp kDevice{
    .name = "emulator", .totalGlobalMem = emulator::kDeviceBytes, .major = 8, .minor = 7, .multiProcessorCount = 16};
constexpr int kMostThreads = 1024;
constexpr int kMostSharedBytes = 48 << 10;
constexpr unsigned kMostGridHeight = 65535;

/// All calls take turns.
std::recursive_mutex turn;
std::set<cudaStream_t>& streams = *new std::set<cudaStream_t>{cudaStreamLegacy};

thread_local int current_device = 0;
thread_local cudaStream_t capturing = nullptr;
thread_local cudaError_t last_error = cudaSuccess;
thread_local Fault last_fault;

template <typename Body>
cudaError_t call(const Body& body) {
  const std::lock_guard lock(turn);
  const cudaError_t status = machine.has_driver ? body() : cudaErrorInsufficientDriver;
  if (status != cudaSuccess) last_error = status;
  return status;
}

template <typename Body>
cudaError_t call_on(cudaStream_t stream, const Body& body) {
  if (stream == nullptr) stream = cudaStreamLegacy;
  return call([&] { return streams.contains(stream) ? body(*stream) : cudaErrorInvalidResourceHandle; });
}

/// For what a thread must not do while it captures.
template <typename Body>
cudaError_t call_outside_capture(const Body& body) {
  return call([&] {
    if (capturing == nullptr) return body();
    capturing->capture_spoiled = true;
    return cudaErrorStreamCaptureUnsupported;
  });
}

void drain(CUstream_st& stream) {
  if (stream.queued.empty()) return;
  const emulator::DeviceAccess access;
  for (const auto& work : std::exchange(stream.queued, {})) {
    if (stream.fault.code == cudaSuccess) stream.fault = work();
  }
}

void drain_all() {
  for (CUstream_st* stream : streams) drain(*stream);
}

cudaError_t wait_for(CUstream_st& stream) {
  drain(stream);
  if (stream.fault.code != cudaSuccess) last_fault = stream.fault;
  return std::exchange(stream.fault, {}).code;
}

cudaError_t submit(CUstream_st& stream, std::function<Fault()> work) {
  if (&stream != cudaStreamLegacy && stream.device != current_device) return cudaErrorInvalidResourceHandle;
  (stream.captured ? *stream.captured : stream.queued).push_back(std::move(work));
  return cudaSuccess;
}

/// Pageable memory is read during the call, and written by the time that it returns.
cudaError_t copy(CUstream_st& stream, void* to, const void* from, std::size_t bytes, bool upload) {
  const MemoryKind host = emulator::kind_of(upload ? from : to, bytes);
  if (emulator::kind_of(upload ? to : from, bytes) != MemoryKind::Device || host >= MemoryKind::Device) {
    return cudaErrorInvalidValue;
  }
  if (host == MemoryKind::Pageable && stream.captured) return cudaErrorStreamCaptureUnsupported;
  const cudaError_t status = submit(stream, [=] {
    std::memcpy(to, from, bytes);
    return Fault{};
  });
  return status == cudaSuccess && host == MemoryKind::Pageable ? wait_for(stream) : status;
}

}  // namespace

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void** /*arguments*/) {
  const auto& launch = *static_cast<const emulator::Launch*>(kernel);
  return call_on(config->stream, [&](CUstream_st& target) {
    if (launch.grid.x == 0 || launch.grid.y == 0 || launch.grid.y > kMostGridHeight || launch.threads <= 0 ||
        launch.threads > kMostThreads || launch.threads % emulator::kLanes != 0 ||
        launch.shared_bytes > kMostSharedBytes) {
      return cudaErrorInvalidConfiguration;
    }
    return submit(target, [launch] { return run_kernel(launch); });
  });
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaSuccess) return "no error";
  if (error == last_fault.code) return last_fault.cause;
  return error == cudaErrorMemoryAllocation ? "out of memory" : "the emulator refuses the call";
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = machine.has_driver ? CUDART_VERSION : 0;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return call([&] {
    *count = machine.devices;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDevice(int* device) {
  return call([&] {
    *device = current_device;
    return cudaSuccess;
  });
}

cudaError_t cudaSetDevice(int device) {
  return call([&] {
    if (device < 0 || device >= machine.devices) return cudaErrorInvalidDevice;
    current_device = device;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return call([&] {
    // In the order of cudaDeviceAttr.
    const int values[] = {kDevice.multiProcessorCount, kDevice.integrated, kDevice.major, kDevice.minor};
    *value = values[attribute];
    return device >= 0 && device < machine.devices ? cudaSuccess : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return call([&] {
    *properties = kDevice;
    return device >= 0 && device < machine.devices ? cudaSuccess : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  return call([&] {
    attributes->ptxVersion = 87;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceSynchronize() {
  return call_outside_capture([] {
    for (CUstream_st* stream : streams) {
      if (const cudaError_t status = wait_for(*stream); status != cudaSuccess) return status;
    }
    return cudaSuccess;
  });
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return call_outside_capture([&] {
    *memory = emulator::allocate_device(bytes);
    return *memory != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
  });
}

cudaError_t cudaFree(void* memory) {
  return call_outside_capture([&] {
    drain_all();
    return memory == nullptr || emulator::free_device(memory) ? cudaSuccess : cudaErrorInvalidValue;
  });
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned flags) {
  return call_outside_capture([&] {
    *memory = emulator::allocate_pinned(bytes, flags == cudaHostAllocMapped);
    return *memory != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
  });
}

cudaError_t cudaFreeHost(void* memory) {
  return call_outside_capture([&] {
    drain_all();
    return emulator::free_pinned(memory) ? cudaSuccess : cudaErrorInvalidValue;
  });
}

cudaError_t cudaHostGetDevicePointer(void** device, void* host, unsigned /*flags*/) {
  return call([&] {
    *device = host;
    return emulator::kind_of(host, 1) == MemoryKind::Mapped ? cudaSuccess : cudaErrorInvalidValue;
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return call_on(stream,
                 [&](CUstream_st& target) { return copy(target, to, from, bytes, kind == cudaMemcpyHostToDevice); });
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  const cudaError_t status = cudaMemcpyAsync(to, from, bytes, kind, nullptr);
  return status == cudaSuccess ? cudaStreamSynchronize(nullptr) : status;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return call([&] {
    *stream = *streams.insert(new CUstream_st{.device = current_device}).first;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call_on(stream, [](CUstream_st& target) {
    if (&target == cudaStreamLegacy) return cudaErrorInvalidResourceHandle;
    drain(target);
    streams.erase(&target);
    delete &target;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call_outside_capture([&] { return call_on(stream, wait_for); });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return call([&] {
    *event = new CUevent_st;
    return cudaSuccess;
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call_on(stream, [&](CUstream_st& target) {
    event->reached = std::make_shared<CUevent_st::Moment>();
    return submit(target, [reached = event->reached] {
      *reached = std::chrono::steady_clock::now();
      return Fault{};
    });
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return call([&] {
    if (!start->reached || !end->reached) return cudaErrorInvalidResourceHandle;
    if (!*start->reached || !*end->reached) return cudaErrorNotReady;
    *milliseconds = std::chrono::duration<float, std::milli>(**end->reached - **start->reached).count();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return call_on(stream, [](CUstream_st& target) {
    if (&target == cudaStreamLegacy || target.captured) return cudaErrorStreamCaptureUnsupported;
    target.captured.emplace();
    capturing = &target;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return call_on(stream, [&](CUstream_st& target) {
    if (capturing != &target) return cudaErrorInvalidValue;
    capturing = nullptr;
    Work work = *std::exchange(target.captured, std::nullopt);
    if (std::exchange(target.capture_spoiled, false)) return cudaErrorStreamCaptureInvalidated;
    *graph = new CUgraph_st{std::move(work)};
    return cudaSuccess;
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  return call([&] {
    *executable = new CUgraphExec_st{graph->work};
    return cudaSuccess;
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return call_on(stream, [&](CUstream_st& target) {
    for (const auto& work : executable->work) {
      if (const cudaError_t status = submit(target, work); status != cudaSuccess) return status;
    }
    return cudaSuccess;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}

// NOLINTEND(readability-identifier-naming)
