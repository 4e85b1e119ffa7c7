// Gives a bound stage its memory, and calls its kernels.
#include <algorithm>
#include <chrono>
#include <cstring>

#include "core/threads/float_mode.h"
#include "execute/arena.h"
#include "execute/stage.h"

namespace minirt::runtime {
namespace {

constexpr std::size_t kDeviceAlignment = 256;

bool is_in_arena(const Buffer& buffer, bool on_device) {
  return buffer.kind == Buffer::Kind::Arena && buffer.first_step >= 0 && buffer.on_device == on_device;
}

/// `bytes_of` gives each buffer's share. The offsets are in the order of the buffers.
ArenaLayout lay_out_buffers(Dataflow& flow, bool on_device, FunctionRef<std::size_t(BufferId)> bytes_of) {
  std::vector<Lifetime> lifetimes;
  for (BufferId id = 0; id < flow.buffer_count(); ++id) {
    const Buffer& buffer = flow.buffer(id);
    if (is_in_arena(buffer, on_device)) lifetimes.push_back({bytes_of(id), buffer.first_step, buffer.last_step});
  }
  return lay_out_arena(lifetimes, on_device ? kDeviceAlignment : Allocator::kAlignment);
}

std::byte* first_element(Dataflow& flow, ViewId id) {
  const View& view = flow.view(id);
  return flow.addresses()[view.buffer] + (view.offset * ir::element_size(flow.buffer_of(id).dtype));
}

/// A new layout takes as long as a small model's run, so a small buffer gets more than twice its size.
std::size_t room_for(std::size_t bytes) {
  constexpr std::size_t kSmall = std::size_t{32} << 10U;
  return std::max(with_room_to_grow(bytes), std::min(16 * std::min(bytes, kSmall), kSmall));
}

}  // namespace

class Stage::Run final : public RunContext {
 public:
  Run(Stage& stage, Frame& frame, void* stream)
      : RunContext(stage.flow().addresses().data(), stage.flow().environment().threads, stream),
        stage_(stage),
        frame_(frame),
        flow_(stage.flow()),
        environment_(flow_.environment()) {}

  void run() {
    std::size_t next = 0;
    for (DeviceSpan& span : stage_.device_spans_) {
      call(next, span.begin);
      call(span);
      next = span.end;
    }
    call(next, stage_.calls_.size());
  }

  void allocate(const Operand& output, const Shape& shape) override {
    if (!output) return;
    const Buffer& buffer = flow_.buffer(output.buffer);
    if (buffer.kind != Buffer::Kind::RunSized) {
      if (shape != output.shape) fail(ErrorCode::Internal, "an output of ", output.shape, " cannot become ", shape);
      return;
    }
    const std::size_t index = std::ranges::lower_bound(stage_.run_sized_, output.buffer) - stage_.run_sized_.begin();
    flow_.addresses()[output.buffer] =
        frame_.run_sized[index].reserve(ir::size_in_bytes(output.dtype, shape), environment_.memory(buffer.on_device));
    stage_.run_sized_shapes_[index] = shape;
  }

  int64_t read_count(const Address& count) override {
    if (!flow_.buffer(count.buffer).on_device) return RunContext::read_count(count);
    int64_t value = 0;
    environment_.queue->download(bytes(count), reinterpret_cast<std::byte*>(&value), sizeof value);
    return value;
  }

  void stop_if_cancelled() const override { environment_.stop_if_cancelled(); }

 private:
  void call(DeviceSpan& span) {
    if (environment_.profile) return call(span.begin, span.end);
    stop_if_cancelled();
    span.launcher->launch(stage_.present_key(span),
                          [&](void* stream) { Run(stage_, frame_, stream).call(span.begin, span.end); });
  }

  void call(std::size_t begin, std::size_t end) {
    for (KernelCall& call : std::span(stage_.calls_).subspan(begin, end - begin)) {
      environment_.stop_if_cancelled();
      mode_.flush_denormals(call.flushes_denormals);
      try {
        environment_.profile ? call_timed(call) : call_once(call);
      } catch (...) {
        ir::rethrow_within(call.step->label->describe());
      }
    }
  }

  void call_once(const KernelCall& call) {
    if (!call.may_be_in_place && !call.is_final_download) return call.kernel(*this);
    const ViewId output = call.step->outputs[0].view;
    const std::byte* from = first_element(flow_, call.step->inputs[0].view);
    std::byte* to = first_element(flow_, output);
    if (call.is_final_download) {
      const std::size_t bytes = ir::size_in_bytes(flow_.buffer_of(output).dtype, flow_.view(output).shape);
      environment_.queue->download_later(from, to, bytes);
    } else if (from != to) {
      call.kernel(*this);
    }
  }

  void call_timed(KernelCall& call) {
    call.started = std::chrono::steady_clock::now();
    call_once(call);
    if (environment_.queue != nullptr) environment_.queue->synchronize();
    call.milliseconds =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - call.started).count();
  }

  Stage& stage_;
  Frame& frame_;
  Dataflow& flow_;
  Environment& environment_;
  FloatModeScope mode_;
};

void Stage::run(Frame& frame, OutputSink sink, std::span<const LiveValue*> live) {
  for (const Delivery& delivery : selection_.deliveries) {
    try {
      flow().addresses()[delivery.buffer] = sink(delivery);
    } catch (...) {
      ir::rethrow_within(program_.slots[program_.outputs[delivery.output]].origin.describe());
    }
  }
  bind_memory(frame);
  Run(*this, frame, flow().environment().stream()).run();
  for (Export& handed : selection_.exports) {
    hand_on(handed);
    live[handed.slot] = &handed.value;
  }
}

/// What has grown once is given room to grow further, so that few binds need a new layout.
void Stage::lay_out_arenas(bool leaves_room) {
  for (const bool on_device : {false, true}) {
    Arena& arena = arenas_[on_device ? 1 : 0];
    arena.buffers.clear();
    ArenaLayout layout = lay_out_buffers(flow(), on_device, [&](BufferId id) {
      Buffer& buffer = flow().buffer(id);
      const std::size_t bytes = ir::size_in_bytes(buffer.dtype, {buffer.size});
      const std::size_t roomy = std::max(buffer.room, bytes > buffer.first_bytes ? room_for(bytes) : bytes);
      arena.buffers.push_back(id);
      return buffer.room = leaves_room ? roomy : bytes;
    });
    arena.offsets = std::move(layout.offsets);
    arena.bytes = layout.bytes;
    arena.bound_to = nullptr;
  }
  flow().has_outgrown_arena = false;
}

std::size_t Stage::needed_arena_bytes(bool on_device) const {
  return lay_out_buffers(flow(), on_device, [this](BufferId id) { return flow().buffer(id).bytes(); }).bytes;
}

std::byte* Stage::reserve_arena(Frame& frame, bool on_device) const {
  const Arena& arena = arenas_[on_device ? 1 : 0];
  if (!on_device && !frame.callers_arena.empty()) {
    if (arena.bytes <= frame.callers_arena.size()) return frame.callers_arena.data();
    fail(ErrorCode::OutOfMemory, "the supplied arena has ", frame.callers_arena.size(), " bytes, but this run needs ",
         arena.bytes);
  }
  try {
    return frame.arenas[on_device ? 1 : 0].reserve_exactly(arena.bytes, flow().environment().memory(on_device));
  } catch (...) {
    const Buffer& largest = flow().buffer(
        *std::ranges::max_element(arena.buffers, {}, [this](BufferId id) { return flow().buffer(id).room; }));
    if (largest.first_step >= std::ssize(flow().steps())) throw;
    ir::rethrow_within(ir::text("the intermediate tensors, of which ",
                                flow().steps()[largest.first_step]->label->describe(), " has the largest"));
  }
}

void Stage::bind_memory(Frame& frame) {
  if (flow().has_outgrown_arena) lay_out_arenas(true);
  if (!frame.callers_arena.empty() && arenas_[0].bytes > frame.callers_arena.size()) lay_out_arenas(false);
  for (const bool on_device : {false, true}) {
    Arena& arena = arenas_[on_device ? 1 : 0];
    if (arena.buffers.empty()) continue;
    std::byte* base = reserve_arena(frame, on_device);
    if (base == arena.bound_to) continue;
    for (std::size_t i = 0; i < arena.buffers.size(); ++i)
      flow().addresses()[arena.buffers[i]] = base + arena.offsets[i];
    arena.bound_to = base;
    if (!on_device) continue;
    for (const DeviceSpan& span : device_spans_) span.launcher->forget();
  }
  if (frame.run_sized.size() < run_sized_.size()) frame.run_sized.resize(run_sized_.size());
  for (Shape& shape : run_sized_shapes_) shape = {kUnknown};
}

void Stage::hand_on(Export& handed) const {
  const View& view = flow().view(handed.view);
  const Buffer& buffer = flow().buffer(view.buffer);
  LiveValue& value = handed.value;
  value.geometry = view;
  value.version = handed.is_awaited ? value.version : buffer.version;
  if (buffer.constant) return;
  if (buffer.kind == Buffer::Kind::Known && !handed.is_awaited) {
    // The version is the whole buffer's, so only the offset tells the next stage that another part of it is meant.
    value.address = flow().addresses()[view.buffer];
    return;
  }
  value.geometry.offset = 0;
  value.address = first_element(flow(), handed.view);
  if (buffer.kind == Buffer::Kind::RunSized) {
    value.geometry.shape = run_sized_shapes_[std::ranges::lower_bound(run_sized_, view.buffer) - run_sized_.begin()];
    if (!ir::is_concrete(value.geometry.shape)) fail(ErrorCode::Internal, "a kernel did not allocate its output");
    value.geometry.strides = packed_strides(value.geometry.shape);
  }
  if (!handed.is_awaited) return;

  const std::size_t bytes = ir::size_in_bytes(buffer.dtype, value.geometry.shape);
  const bool is_unchanged = handed.copy.data() != nullptr && bytes == handed.copied_bytes &&
                            (bytes == 0 || std::memcmp(handed.copy.data(), value.address, bytes) == 0);
  if (!is_unchanged) {
    std::copy_n(value.address, bytes, handed.copy.reserve(bytes));
    handed.copied_bytes = bytes;
    value.version = ++flow().environment().versions;
  }
  value.address = handed.copy.data();
}

}  // namespace minirt::runtime
