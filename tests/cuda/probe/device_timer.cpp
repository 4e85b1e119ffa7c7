#include "device_timer.h"

#include <algorithm>

namespace minirt::probe {
namespace {

constexpr int kMostLaunchesInGraph = 20;

using ExecutableGraph = runtime::CudaHandle<cudaGraphExec_t, cudaGraphExecDestroy>;

ExecutableGraph capture(const spy::Launch& launch, cudaStream_t stream, int times) {
  require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  cudaError_t launched = cudaSuccess;
  for (int i = 0; i < times && launched == cudaSuccess; ++i) launched = launch();
  cudaGraph_t graph = nullptr;
  const cudaError_t ended = cudaStreamEndCapture(stream, &graph);
  const runtime::CudaHandle<cudaGraph_t, cudaGraphDestroy> owner(graph);
  require(launched);
  require(ended);
  cudaGraphExec_t executable = nullptr;
  require(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  return ExecutableGraph(executable);
}

}  // namespace

void require(cudaError_t status) { runtime::check_cuda(status, "a call to the CUDA runtime"); }

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

DeviceTimer::DeviceTimer() {
  for (auto& owner : events_) {
    cudaEvent_t event = nullptr;
    require(cudaEventCreate(&event));
    owner.reset(event);
  }
}

void DeviceTimer::enclose(const spy::Launch& launch, cudaStream_t stream) {
  require(cudaEventRecord(events_[0].get(), stream));
  require(launch());
  require(cudaEventRecord(events_[1].get(), stream));
}

double DeviceTimer::milliseconds() const {
  float elapsed = 0;
  require(cudaEventElapsedTime(&elapsed, events_[0].get(), events_[1].get()));
  return elapsed;
}

double microseconds_per_launch(const spy::Launch& launch, cudaStream_t stream, int repeats) {
  const int launches = std::min(repeats, kMostLaunchesInGraph);
  const ExecutableGraph graph = capture(launch, stream, launches);
  // All rounds are queued before any is waited for, so that the GPU seldom waits for the host between two events. The
  // first is cold, which the median forgives.
  std::vector<DeviceTimer> rounds(repeats / launches);
  for (DeviceTimer& round : rounds) round.enclose([&] { return cudaGraphLaunch(graph.get(), stream); }, stream);
  require(cudaStreamSynchronize(stream));
  std::vector<double> times(rounds.size());
  std::ranges::transform(rounds, times.begin(), &DeviceTimer::milliseconds);
  return 1000 * median(times) / launches;
}

}  // namespace minirt::probe
