// A finished piece of a plan.
//
// A stage runs until the program needs something that only the run can tell: the shape of a NonZero's output, the
// condition of an If, a fed Reshape target. The next stage is planned for what that turned out to be, and is cached
// under it. Most models are one stage.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "compile/dataflow.h"
#include "compile/preparation.h"
#include "compile/program.h"
#include "core/constant.h"

namespace minirt::runtime {

/// A value that enters a stage: an input of the program, or one that an earlier stage hands on.
struct LiveValue {
  SlotId slot = kNoSlot;
  ValueType type;
  DType stored = DType::Undefined;
  /// Absent for a dense one.
  std::optional<Strides> strides;
  bool on_device = false;
  /// For a constant: its memory, and the elements from the start of that to its first.
  std::shared_ptr<Constant> constant;
  int64_t offset = 0;
  /// Whether the next stage is planned for its contents. It is then dense, on the host, and of its own type.
  bool awaited = false;
  /// Where the stage that hands it on has it, unless it is a constant.
  BufferId buffer = -1;
};

struct KernelCall {
  EmittedKernel emitted;
  const NodeLabel* label = nullptr;
  std::string_view operation;
  Shape output_shape;
  /// Whether a recording can stand in for it.
  bool recordable = false;
  double milliseconds = 0;
  /// Keeps alive what the kernel may point to.
  std::shared_ptr<const Operator> op;
  /// When a profiled run last reached it.
  std::chrono::steady_clock::time_point started;
};

/// A buffer and what its address follows from: an offset, a slot or the number of an output.
struct Anchor {
  BufferId buffer = -1;
  std::size_t position = 0;
  bool on_device = false;
};

struct StageArena {
  std::size_t bytes = 0;
  std::vector<Anchor> buffers;
  /// The node to blame if there is not enough memory.
  const NodeLabel* largest_user = nullptr;
  /// The block that the addresses point into at present.
  const std::byte* bound_to = nullptr;
};

/// The calls [begin, end), which a Recording can replay.
struct DeviceSpan {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::unique_ptr<Recording> recording;
};

struct Stage {
  std::vector<KernelCall> calls;
  std::vector<DeviceSpan> device_spans;
  bool has_run = false;
  /// Whether a device address has changed since the last run.
  bool addresses_moved = false;

  /// By buffer. Those of constants are fixed; the runner fills in the rest.
  std::vector<std::byte*> addresses;
  std::vector<Tensor> constants;
  /// The host's and the device's.
  std::array<StageArena, 2> arenas;
  std::vector<Anchor> inherited;
  std::vector<Anchor> run_sized;

  /// For the last stage of a run.
  bool is_last = false;
  std::vector<Anchor> outputs;
  std::vector<ValueType> output_types;

  /// For any other.
  int resume_at = 0;
  std::vector<LiveValue> handed_on;
};

}  // namespace minirt::runtime
