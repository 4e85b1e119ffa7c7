#include "execute/stage_run.h"

#include <algorithm>
#include <chrono>

#include "core/threads/float_mode.h"

namespace minirt::runtime {
namespace {

std::size_t run_sized_index(const Stage& stage, BufferId buffer) {
  return std::ranges::find(stage.run_sized, buffer, &Anchor::buffer) - stage.run_sized.begin();
}

std::byte* reserve_arena(const StageArena& arena, Frame& frame, bool on_device, const Environment& environment) {
  if (!on_device && !frame.callers_arena.empty()) {
    if (arena.bytes <= frame.callers_arena.size()) return frame.callers_arena.data();
    fail(ErrorCode::OutOfMemory, "the supplied arena has ", frame.callers_arena.size(), " bytes, but this run needs ",
         arena.bytes);
  }
  try {
    return frame.arenas[on_device ? 1 : 0].reserve(arena.bytes, on_device, environment);
  } catch (...) {
    if (arena.largest_user == nullptr) throw;
    ir::rethrow_within(
        ir::text("the intermediate tensors, of which ", arena.largest_user->describe(), " has the largest"));
  }
}

class StageRun final : public RunContext {
 public:
  StageRun(Stage& stage, Frame& frame, Environment& environment)
      : RunContext(stage.addresses.data(), environment.threads,
                   environment.queue != nullptr ? environment.queue->stream() : nullptr),
        stage_(stage),
        frame_(frame),
        environment_(environment) {}

  void run() {
    bind_memory();
    std::size_t next = 0;
    for (DeviceSpan& span : stage_.device_spans) {
      call(next, span.begin);
      call(span);
      next = span.end;
    }
    call(next, stage_.calls.size());
    stage_.has_run = true;
    stage_.addresses_moved = false;
  }

  void allocate(const Operand& output, const Shape& shape) override {
    if (!output) return;
    const std::size_t index = run_sized_index(stage_, output.buffer);
    if (index == stage_.run_sized.size()) {
      if (shape != output.shape) fail(ErrorCode::Internal, "an output of ", output.shape, " cannot become ", shape);
      return;
    }
    const Anchor& anchor = stage_.run_sized[index];
    const std::size_t bytes = ir::size_in_bytes(output.dtype, shape);
    stage_.addresses[anchor.buffer] = frame_.run_sized[index].reserve(bytes, anchor.on_device, environment_);
    frame_.run_sized_shapes[index] = shape;
  }

 private:
  void bind_memory() {
    for (const bool on_device : {false, true}) {
      StageArena& arena = stage_.arenas[on_device ? 1 : 0];
      if (arena.buffers.empty()) continue;
      std::byte* base = reserve_arena(arena, frame_, on_device, environment_);
      if (base == arena.bound_to) continue;
      for (const Anchor& anchor : arena.buffers) set_address(stage_, anchor, base + anchor.position);
      arena.bound_to = base;
    }
    const std::size_t count = std::max(frame_.run_sized.size(), stage_.run_sized.size());
    frame_.run_sized.resize(count);
    frame_.run_sized_shapes.assign(count, Shape{kUnknown});
  }

  /// A caller who brings new device pointers to every run gets plain launches, which cost less than recording anew.
  void call(DeviceSpan& span) {
    if (environment_.profile || (stage_.has_run && stage_.addresses_moved)) return call(span.begin, span.end);
    environment_.stop_if_cancelled();
    if (!span.recording) span.recording = environment_.queue->record([&] { call(span.begin, span.end); });
    span.recording->replay();
  }

  void call(std::size_t begin, std::size_t end) {
    for (KernelCall& call : std::span(stage_.calls).subspan(begin, end - begin)) {
      environment_.stop_if_cancelled();
      mode_.flush_denormals(call.emitted.info.denormals == Denormals::Flush);
      try {
        environment_.profile ? call_timed(call) : call.emitted.kernel(*this);
      } catch (...) {
        ir::rethrow_within(call.label->describe());
      }
    }
  }

  void call_timed(KernelCall& call) {
    call.started = std::chrono::steady_clock::now();
    call.emitted.kernel(*this);
    if (environment_.queue != nullptr) environment_.queue->synchronize();
    call.milliseconds =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - call.started).count();
  }

  Stage& stage_;
  Frame& frame_;
  Environment& environment_;
  FloatModeScope mode_;
};

}  // namespace

std::byte* ReusedBlock::reserve(std::size_t bytes, bool on_device, const Environment& environment) {
  if (!block_ || bytes > bytes_ || on_device != on_device_) {
    block_.reset();
    block_ = environment.allocate(std::max<std::size_t>(bytes, 1), on_device);
    bytes_ = bytes;
    on_device_ = on_device;
  }
  return block_.get();
}

void set_address(Stage& stage, const Anchor& anchor, std::byte* address) {
  if (std::exchange(stage.addresses[anchor.buffer], address) == address || !anchor.on_device) return;
  stage.addresses_moved = true;
  for (DeviceSpan& span : stage.device_spans) span.recording.reset();
}

void run_stage(Stage& stage, Frame& frame, Environment& environment) { StageRun(stage, frame, environment).run(); }

const Shape& shape_after_run(const Stage& stage, const Frame& frame, BufferId buffer) {
  const Shape& shape = frame.run_sized_shapes.at(run_sized_index(stage, buffer));
  if (!ir::is_concrete(shape)) fail(ErrorCode::Internal, "a kernel did not allocate its output");
  return shape;
}

}  // namespace minirt::runtime
