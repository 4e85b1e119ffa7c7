// Turns steps into kernels.
#pragma once

#include <memory>
#include <vector>

#include "compile/dataflow.h"

namespace minirt::runtime {

struct EmittedKernel {
  KernelInfo info;
  Kernel kernel;
  /// Whether it does nothing but launch work on the device's stream.
  bool on_device = false;
};

struct PreparedStep {
  std::vector<EmittedKernel> kernels;
  /// Every buffer that the kernels touch, temporaries and packed weights included.
  std::vector<BufferId> buffers;
  /// Weights that this step packed in the only format that it will ever want, and those that it packed otherwise.
  std::vector<BufferId> packed_for_good;
  std::vector<BufferId> packed_for_now;
};

/// The step's views must have their final strides.
PreparedStep prepare(Dataflow& flow, Step& step);

/// Computes a host step whose inputs are constant. Its outputs become constants.
void run_now(Dataflow& flow, Step& step);

/// Moves an operand without gaps to or from the device.
Kernel transfer_kernel(DeviceQueue& queue, const Operand& from, const Operand& to, bool upload);

}  // namespace minirt::runtime
