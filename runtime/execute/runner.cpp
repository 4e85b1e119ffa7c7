#include "execute/runner.h"

#include <algorithm>
#include <cstring>

#include "compile/conversion.h"
#include "execute/stage_planner.h"

namespace minirt::runtime {
namespace {

/// The alternatives kept at each fork, and the stages kept in all besides those of the last run.
constexpr std::size_t kMostAlternatives = 16;
constexpr std::size_t kMostSpareStages = 128;

/// Moves the first entry that matches to the front, and gives it.
template <typename Entry, typename Predicate>
Entry* promote(std::vector<std::unique_ptr<Entry>>& cache, const Predicate& matches) {
  const auto found = std::ranges::find_if(cache, [&](const auto& entry) { return matches(*entry); });
  if (found == cache.end()) return nullptr;
  std::rotate(cache.begin(), found, found + 1);
  return cache.front().get();
}

bool same_bytes(const Tensor& tensor, const std::byte* bytes) {
  return tensor.size() == 0 || std::memcmp(tensor.bytes(), bytes, tensor.size_in_bytes()) == 0;
}

}  // namespace

/// A long chain of stages is taken apart in a loop, since recursion would overflow the stack.
Runner::CachedStage::~CachedStage() {
  while (!successors.empty()) successors = Cache(std::move(successors.front()->successors));
}

Runner::Runner(const Program& program, Environment& environment, std::span<std::byte> callers_arena)
    : program_(program), environment_(environment), frames_(1), addresses_(program.slots.size()) {
  frames_.front().callers_arena = callers_arena;
}

void Runner::run(std::span<const Argument> inputs, const std::vector<bool>& outputs_on_device, OutputSink sink) {
  trim_cache();  // The last run may have failed before it could.
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    addresses_[program_.inputs[i]] = const_cast<std::byte*>(inputs[i].data);  // No step writes to what it inherits.
  }
  CachedStage* cached = &first_stage(inputs, outputs_on_device);
  for (std::size_t depth = 0;; ++depth) {
    if (depth == frames_.size()) frames_.emplace_back();
    execute(cached->stage, frames_[depth], sink);
    if (cached->stage.is_last) return trim_cache();
    cached = &next_stage(*cached, frames_[depth]);
  }
}

void Runner::execute(Stage& stage, Frame& frame, OutputSink sink) {
  for (const Anchor& anchor : stage.inherited) set_address(stage, anchor, addresses_[anchor.position]);
  for (const Anchor& anchor : stage.outputs) {
    try {
      set_address(stage, anchor, sink(anchor.position, stage.output_types[anchor.position]));
    } catch (...) {
      ir::rethrow_within(program_.slots[program_.outputs[anchor.position]].origin.describe());
    }
  }
  run_stage(stage, frame, environment_);
  for (const LiveValue& value : stage.handed_on) {
    if (value.constant) continue;
    addresses_[value.slot] =
        stage.addresses[value.buffer] + (value.offset * static_cast<int64_t>(dtype_size(value.stored)));
  }
}

Runner::CachedStage& Runner::first_stage(std::span<const Argument> inputs, const std::vector<bool>& outputs_on_device) {
  const auto was_planned_for_these = [&](const CachedStage& cached) {
    return cached.outputs_on_device == outputs_on_device &&
           std::ranges::equal(cached.entering, inputs, [](const LiveValue& planned, const Argument& given) {
             return planned.type == given.type && planned.on_device == given.on_device;
           });
  };
  if (CachedStage* cached = promote(first_stages_, was_planned_for_these)) return *cached;

  std::vector<LiveValue> entering;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const ValueType& type = inputs[i].type;
    entering.push_back({program_.inputs[i], type, exchange_form(type).dtype, std::nullopt, inputs[i].on_device});
  }
  return add_stage(first_stages_, 0, std::move(entering), outputs_on_device);
}

Runner::CachedStage& Runner::next_stage(CachedStage& previous, const Frame& frame) {
  const Stage& stage = previous.stage;
  const auto turned_out_as_planned = [&](const LiveValue& handed_on, const LiveValue& planned) {
    if (handed_on.awaited) return same_bytes(planned.constant->pin(), addresses_[handed_on.slot]);
    return !is_open(handed_on.type) || planned.type.shape == shape_after_run(stage, frame, handed_on.buffer);
  };
  const auto was_planned_for_these = [&](const CachedStage& cached) {
    return std::ranges::equal(stage.handed_on, cached.entering, turned_out_as_planned);
  };
  if (CachedStage* cached = promote(previous.successors, was_planned_for_these)) return *cached;

  std::vector<LiveValue> entering = stage.handed_on;
  for (LiveValue& value : entering) {
    if (is_open(value.type)) value.type.shape = shape_after_run(stage, frame, value.buffer);
    if (!value.awaited) continue;
    Tensor contents(value.stored, *value.type.shape);
    std::copy_n(addresses_[value.slot], contents.size_in_bytes(), contents.bytes());
    value.constant = std::make_shared<Constant>(std::move(contents));
    value.offset = 0;
  }
  return add_stage(previous.successors, stage.resume_at, std::move(entering), previous.outputs_on_device);
}

Runner::CachedStage& Runner::add_stage(Cache& cache, int position, std::vector<LiveValue> entering,
                                       const std::vector<bool>& outputs_on_device) {
  if (cache.size() == kMostAlternatives) cache.pop_back();
  auto cached = std::make_unique<CachedStage>();
  cached->stage = plan_stage(program_, position, entering, outputs_on_device, &cache == &first_stages_, environment_);
  cached->entering = std::move(entering);
  cached->outputs_on_device = outputs_on_device;
  cache.insert(cache.begin(), std::move(cached));
  cache_grew_ = true;
  return *cache.front();
}

/// Forks multiply, so their own limit is not enough. Beyond the overall one, only the last run's stages are kept.
void Runner::trim_cache() {
  if (!cache_grew_) return;
  std::size_t total = 0;
  for (std::vector<const Cache*> pending{&first_stages_}; !pending.empty();) {
    const Cache& cache = *pending.back();
    pending.pop_back();
    total += cache.size();
    for (const auto& cached : cache) pending.push_back(&cached->successors);
  }
  cache_grew_ = false;
  if (total <= frames_.size() + kMostSpareStages) return;
  for (Cache* cache = &first_stages_; !cache->empty(); cache = &cache->front()->successors) cache->resize(1);
}

std::vector<const Stage*> Runner::last_stages() const {
  std::vector<const Stage*> stages;
  for (const Cache* cache = &first_stages_; !cache->empty(); cache = &cache->front()->successors) {
    stages.push_back(&cache->front()->stage);
  }
  return stages;
}

}  // namespace minirt::runtime
