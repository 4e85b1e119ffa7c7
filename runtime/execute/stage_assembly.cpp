#include "execute/stage_assembly.h"

#include <algorithm>
#include <climits>

#include "execute/arena.h"

namespace minirt::runtime {
namespace {

constexpr std::size_t kDeviceAlignment = 256;

/// The steps that an output, or a later stage, depends on. Others remain where only a shape was read.
std::vector<Step*> needed_steps(Dataflow& flow, const Stage& stage) {
  std::vector<bool> needed(flow.buffer_count());
  for (BufferId id = 0; id < flow.buffer_count(); ++id) needed[id] = flow.buffer(id).kind == Buffer::Kind::Output;
  for (const LiveValue& value : stage.handed_on) needed[value.buffer] = true;

  std::vector<Step*> steps;
  for (auto step = flow.steps().rbegin(); step != flow.steps().rend(); ++step) {
    const auto is_needed = [&](ViewId view) { return view != kNoView && needed[flow.view(view).buffer]; };
    if (std::ranges::none_of(step->outputs, is_needed)) continue;
    for (const ViewId view : step->inputs) {
      if (view != kNoView) needed[flow.view(view).buffer] = true;
    }
    steps.push_back(&*step);
  }
  std::ranges::reverse(steps);
  return steps;
}

class Assembler {
 public:
  Assembler(Dataflow& flow, Stage& stage, bool is_only_plan)
      : flow_(flow), stage_(stage), is_only_plan_(is_only_plan) {}

  void run() {
    const std::vector<Step*> steps = needed_steps(flow_, stage_);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const NodeLabel* label = steps[i]->node.label;
      try {
        add(*steps[i], static_cast<int>(i));
      } catch (...) {
        ir::rethrow_within(label->describe());
      }
      if (i + 1 == steps.size() || steps[i + 1]->node.label != label) release_packed_sources(label);
    }
    for (const LiveValue& value : stage_.handed_on) {
      if (!value.constant) use(value.buffer, static_cast<int>(steps.size()), nullptr);
    }
    anchor_buffers();
    find_device_spans();
    stage_.addresses = std::move(flow_.addresses());
  }

 private:
  struct Usage {
    int first_step = INT_MAX;
    int last_step = -1;
    const NodeLabel* first_user = nullptr;
  };

  void add(Step& step, int index) {
    PreparedStep prepared = prepare(flow_, step);
    bool allocates = false;
    for (const BufferId buffer : prepared.buffers) {
      use(buffer, index, step.node.label);
      allocates = allocates || flow_.buffer(buffer).kind == Buffer::Kind::RunSized;
    }
    releasable_.insert(releasable_.end(), prepared.packed_for_good.begin(), prepared.packed_for_good.end());
    std::vector<BufferId>& others = is_only_plan_ ? releasable_ : kept_;
    others.insert(others.end(), prepared.packed_for_now.begin(), prepared.packed_for_now.end());

    const ViewId output = *std::ranges::find_if(step.outputs, [](ViewId view) { return view != kNoView; });
    const std::string_view operation = step.operation.empty() ? step.node.label->operation : step.operation;
    for (EmittedKernel& emitted : prepared.kernels) {
      const bool recordable = emitted.on_device && !allocates;
      stage_.calls.push_back(
          {std::move(emitted), step.node.label, operation, flow_.view(output).shape, recordable, 0, step.node.op.op});
    }
  }

  void use(BufferId id, int step, const NodeLabel* user) {
    usage_.resize(flow_.buffer_count());
    Usage& usage = usage_[id];
    if (usage.last_step < 0) {
      usage = {step, step, user};
      if (const auto& constant = flow_.buffer(id).constant) {
        stage_.constants.push_back(constant->pin());
        flow_.addresses()[id] = stage_.constants.back().bytes();
      }
    }
    usage.last_step = step;
  }

  /// After each node, so that a model's weights are never all held twice.
  void release_packed_sources(const NodeLabel* node) {
    for (const BufferId id : releasable_) {
      const Buffer& buffer = flow_.buffer(id);
      if (buffer.sole_reader == node && std::ranges::find(kept_, id) == kept_.end()) buffer.constant->release_source();
    }
    releasable_.clear();
    kept_.clear();
  }

  void anchor_buffers() {
    usage_.resize(flow_.buffer_count());
    std::array<std::vector<BufferId>, 2> in_arena;
    for (BufferId id = 0; id < flow_.buffer_count(); ++id) {
      const Buffer& buffer = flow_.buffer(id);
      const Anchor anchor{id, static_cast<std::size_t>(buffer.port), buffer.on_device};
      if (buffer.kind == Buffer::Kind::Output) stage_.outputs.push_back(anchor);
      if (usage_[id].last_step < 0) continue;
      if (buffer.kind == Buffer::Kind::Arena) in_arena[buffer.on_device ? 1 : 0].push_back(id);
      if (buffer.kind == Buffer::Kind::Inherited) stage_.inherited.push_back(anchor);
      if (buffer.kind == Buffer::Kind::RunSized) stage_.run_sized.push_back(anchor);
    }
    stage_.arenas = {lay_out(in_arena[0], false), lay_out(in_arena[1], true)};
  }

  StageArena lay_out(const std::vector<BufferId>& buffers, bool on_device) {
    StageArena arena;
    std::vector<Lifetime> lifetimes;
    std::size_t largest = 0;
    for (const BufferId id : buffers) {
      const std::size_t bytes = ir::size_in_bytes(flow_.buffer(id).dtype, {flow_.buffer(id).size});
      lifetimes.push_back({bytes, usage_[id].first_step, usage_[id].last_step});
      if (bytes > largest) arena.largest_user = usage_[id].first_user;
      largest = std::max(largest, bytes);
    }
    const ArenaLayout layout = lay_out_arena(lifetimes, on_device ? kDeviceAlignment : Allocator::kAlignment);
    arena.bytes = layout.bytes;
    for (std::size_t i = 0; i < buffers.size(); ++i)
      arena.buffers.push_back({buffers[i], layout.offsets[i], on_device});
    return arena;
  }

  void find_device_spans() {
    for (std::size_t begin = 0; begin < stage_.calls.size();) {
      std::size_t end = begin;
      while (end < stage_.calls.size() && stage_.calls[end].recordable) ++end;
      if (end - begin > 1) stage_.device_spans.push_back({begin, end});
      begin = end + 1;
    }
  }

  Dataflow& flow_;
  Stage& stage_;
  bool is_only_plan_;
  std::vector<Usage> usage_;
  /// Weights that the present node has packed: those that it is done with, and those that it may need again.
  std::vector<BufferId> releasable_;
  std::vector<BufferId> kept_;
};

}  // namespace

void assemble(Dataflow& flow, Stage& stage, bool is_only_plan) { Assembler(flow, stage, is_only_plan).run(); }

}  // namespace minirt::runtime
