#include "compile/folding.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "compile/preparation.h"

namespace minirt::runtime {
namespace {

class EarlyRun final : public RunContext {
 public:
  explicit EarlyRun(Dataflow& flow)
      : RunContext(flow.addresses().data(), flow.environment().threads, flow.environment().stream()), flow_(flow) {}

  /// Only a step that does not vary may have an open output, which is stored as an empty list until now.
  void allocate(const Operand& output, const Shape& shape) override {
    if (!output || shape == output.shape) return;
    const ViewId view = flow_.buffer(output.buffer).views.front();
    if (output.shape != Shape{0} || flow_.view(view).varies) {
      fail(ErrorCode::Internal, "an output of ", output.shape, " cannot become ", shape);
    }
    flow_.set_array(view, shape, Layout::dense(shape.rank()).order);
  }

 private:
  Dataflow& flow_;
};

void compute(Dataflow& flow, const Step& step) {
  EarlyRun run(flow);
  for (const EmittedKernel& emitted : step.kernels) emitted.kernel(run);
}

/// A short list that comes out as it was, as most of a shape does, leaves its readers alone.
void compute_again(Dataflow& flow, const Step& step) {
  constexpr std::size_t kShortBytes = 128;
  const Port& only = step.outputs.front();
  const Buffer* buffer = step.outputs.size() == 1 ? &flow.buffer_of(only.view) : nullptr;
  if (buffer != nullptr && !buffer->on_device && buffer->bytes() <= kShortBytes) {
    std::array<std::byte, kShortBytes> before;
    std::memcpy(before.data(), buffer->memory.data(), buffer->bytes());
    compute(flow, step);
    if (std::memcmp(before.data(), buffer->memory.data(), buffer->bytes()) == 0) return;
  } else {
    compute(flow, step);
  }
  for (const Port& port : step.outputs) {
    if (port.view != kNoView) flow.note_new_contents(flow.view(port.view).buffer);
  }
}

void make_constants(Dataflow& flow, const Step& step) {
  for (const BufferId id : step.temporaries) flow.buffer(id).memory = {};
  for (const Port& port : step.outputs) {
    if (port.view == kNoView || flow.buffer_of(port.view).constant) continue;
    Buffer& buffer = flow.buffer_of(port.view);
    buffer.constant = std::make_shared<Constant>(Tensor(buffer.dtype, {buffer.size}, buffer.memory.block()));
    buffer.kind = Buffer::Kind::Constant;
    buffer.memory = {};
  }
}

/// New contents alone need no new kernels.
void keep_up_to_date(Dataflow& flow, const std::shared_ptr<Step>& step) {
  const EntryId computing = flow.tape().size() + 1;
  record_preparation(flow, *step, [&flow, step, computing] {
    if (!prepare_again(flow, *step)) return false;
    flow.tape().mark(computing);
    // Memory that has moved holds nothing to compare with.
    for (const Port& port : step->outputs) {
      if (port.view != kNoView) flow.note_new_contents(flow.view(port.view).buffer);
    }
    return true;
  });
  flow.tape().add([&flow, &computed = *step] {
    compute_again(flow, computed);
    return true;
  });
  for (const Port& port : step->inputs) flow.watch_contents(port.view, computing);
}

}  // namespace

void add_step(Dataflow& flow, std::unique_ptr<Step> step) {
  const auto is_written = [](const Port& port) { return port.view != kNoView; };
  const ViewId output = std::ranges::find_if(step->outputs, is_written)->view;
  const Buffer::Kind kind = flow.buffer_of(output).kind;
  if (kind != Buffer::Kind::Known && kind != Buffer::Kind::Constant) return flow.steps().push_back(std::move(step));

  prepare(flow, *step);
  compute(flow, *step);
  if (!flow.view(output).varies) return make_constants(flow, *step);
  for (const Port& port : step->outputs) {
    if (is_written(port)) flow.note_new_contents(flow.view(port.view).buffer);
  }
  keep_up_to_date(flow, std::move(step));
}

std::unique_ptr<Step> copy_step(Dataflow& flow, ViewId from, ViewId to, const NodeLabel* label) {
  auto step = std::make_unique<Step>();
  step->kind = Step::Kind::Copy;
  step->on_device = flow.buffer_of(to).on_device;
  step->label = label;
  step->operation = "Copy";
  step->inputs = {{from}};
  step->outputs = {{.view = to, .demand = Layout::any(0)}};
  return step;
}

}  // namespace minirt::runtime
