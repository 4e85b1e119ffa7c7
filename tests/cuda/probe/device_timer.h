// Times work on the GPU with its own clock.
#pragma once

#include <cuda_runtime_api.h>

#include <vector>

#include "backends/cuda/cuda_calls.h"
#include "cuda/spy/spy.h"

namespace minirt::probe {

void require(cudaError_t status);

double median(std::vector<double> values);

/// A pair of events.
class DeviceTimer {
 public:
  DeviceTimer();

  /// Calls `launch` between the two.
  void enclose(const spy::Launch& launch, cudaStream_t stream);
  /// Once the stream has been waited for.
  double milliseconds() const;

 private:
  runtime::CudaHandle<cudaEvent_t, cudaEventDestroy> events_[2];
};

/// The median over about `repeats` launches. They are replayed back to back from a graph, as in a run, because one
/// small kernel takes less than the host needs to launch it.
double microseconds_per_launch(const spy::Launch& launch, cudaStream_t stream, int repeats);

}  // namespace minirt::probe
