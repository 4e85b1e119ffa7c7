#include "api/session_state.h"

#include <algorithm>
#include <cstdint>

#include "api/internals.h"
#include "api/load/tally.h"
#include "execute/body_runner.h"

namespace minirt::runtime {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMostThreads = 1024;

int checked_thread_count(const SessionOptions& options) {
  if (options.threads < 0 || options.threads > kMostThreads) {
    fail(ErrorCode::InvalidArgument, "the thread count must be from 0 to ", kMostThreads, ", not ", options.threads);
  }
  return options.threads;
}

std::span<std::byte> checked_arena(const SessionOptions& options) {
  if (reinterpret_cast<std::uintptr_t>(options.arena) % Allocator::kAlignment != 0) {
    fail(ErrorCode::InvalidArgument, "the arena must be aligned to ", Allocator::kAlignment, " bytes");
  }
  return {static_cast<std::byte*>(options.arena), options.arena != nullptr ? options.arena_bytes : 0};
}

bool overlap(const Tensor& a, const Tensor& b) {
  const auto a_begin = reinterpret_cast<std::uintptr_t>(a.bytes());
  const auto b_begin = reinterpret_cast<std::uintptr_t>(b.bytes());
  return std::max(a_begin, b_begin) < std::min(a_begin + a.size_in_bytes(), b_begin + b.size_in_bytes());
}

bool may_carry(const TensorInfo& output, const TensorInfo& input) {
  const bool types_fit = output.dtype == input.dtype || output.dtype == DType::Undefined;
  const bool shapes_fit = !output.shape || !input.shape || ir::may_equal(Shape(*output.shape), Shape(*input.shape));
  return types_fit && shapes_fit && output.is_sequence == input.is_sequence && output.is_optional <= input.is_optional;
}

std::string describe(const TensorInfo& info) {
  const ValueType type{info.dtype, info.shape ? std::optional(Shape(*info.shape)) : std::nullopt};
  return ir::text(info.is_optional ? "optional " : "", info.is_sequence ? "a sequence of " : "",
                  ir::describe(type, info.dimension_names));
}

}  // namespace

SessionState::SessionState(const Model& model, const SessionOptions& options)
    : model_(model),
      loaded_(Internals::loaded(model_)),
      callers_arena_(checked_arena(options)),
      threads_(checked_thread_count(options)),
      queue_(loaded_.accelerator() != nullptr ? loaded_.accelerator()->make_queue(options.stream) : nullptr),
      environment_{loaded_.registry(),
                   loaded_.cpu(),
                   threads_,
                   loaded_.weights(),
                   loaded_.accelerator(),
                   queue_.get(),
                   loaded_.options().allow_fallback,
                   options.profile,
                   make_body_runner},
      inputs_(loaded_.inputs().begin(), loaded_.inputs().end()),
      outputs_(loaded_.outputs().size()),
      destinations_(outputs_.size()) {}

SessionState::~SessionState() {
  if (in_flight_ != nullptr && queue_) queue_->abandon();
}

void SessionState::refuse_if_in_flight() const {
  if (in_flight_ != nullptr) fail(ErrorCode::InvalidArgument, "a run is in flight: wait for it first");
}

void SessionState::check_place(std::size_t index, std::size_t count, bool on_device, std::string_view role) const {
  refuse_if_in_flight();
  if (index >= count) fail(ErrorCode::InvalidArgument, "there is no ", role, " ", index, "; the model has ", count);
  if (on_device && !queue_) {
    fail(ErrorCode::InvalidArgument, role, " ", index, " is in device memory, but the model runs on the CPU");
  }
}

void SessionState::check_memory(const Tensor& tensor, bool on_device, std::string_view role,
                                const TensorInfo& info) const {
  if (queue_ && !tensor.owns_elements()) loaded_.accelerator()->check_memory(tensor, on_device, role, info.name);
}

void SessionState::share_ownership(Tensor& tensor) const {
  if (tensor.owns_elements() || tensor.size() == 0) return;
  for (const OutputPort& output : outputs_) {
    if (const ir::Block owner = output.owner_of(tensor.bytes())) {
      tensor = Tensor(tensor.dtype(), tensor.shape(), ir::Block(owner, tensor.bytes()));
      return;
    }
  }
}

void SessionState::set_input(std::size_t index, Feed feed) {
  check_place(index, inputs_.size(), feed.on_device, "input");
  check_memory(feed.tensor, feed.on_device, "input", inputs_[index].info());
  share_ownership(feed.tensor);
  inputs_[index].give(std::move(feed));
}

void SessionState::feed_in_order(const std::vector<minirt::Tensor>& tensors) {
  const auto is_listed = [](const InputPort& input) {
    return !input.info().has_default && !input.info().is_sequence && !input.is_carried();
  };
  const auto listed = std::ranges::count_if(inputs_, is_listed);
  if (std::ssize(tensors) != listed) {
    fail(ErrorCode::InvalidArgument, "the model takes ", listed, " inputs, but ", tensors.size(), " were given");
  }
  for (std::size_t index = 0, given = 0; index < inputs_.size(); ++index) {
    if (is_listed(inputs_[index])) set_input(index, Internals::to_feed(tensors[given++]));
  }
}

void SessionState::bind_output(std::size_t index, const minirt::Tensor& tensor) {
  check_place(index, outputs_.size(), tensor.memory() == Memory::Device, "output");
  const TensorInfo& info = loaded_.outputs()[index];
  const bool is_carried = std::ranges::count(inputs_, static_cast<int>(index), &InputPort::carried_from) > 0;
  if (tensor.dtype() != DType::Undefined && (is_carried || info.is_sequence || info.is_optional)) {
    fail(ErrorCode::InvalidArgument, "output '", info.name, "' cannot be bound, since it is ",
         is_carried ? "carried" : describe(info));
  }
  Tensor elements = Internals::to_ir(tensor);
  check_memory(elements, tensor.memory() == Memory::Device, "output", info);
  share_ownership(elements);
  const bool has_new_owner = elements.owns_elements() && !Internals::to_ir(tensor).owns_elements();
  outputs_[index].bind(has_new_owner ? Internals::to_public(elements, tensor.memory()) : tensor);
}

void SessionState::carry(std::size_t output, std::size_t input) {
  check_place(output, outputs_.size(), false, "output");
  check_place(input, inputs_.size(), false, "input");
  const TensorInfo& from = loaded_.outputs()[output];
  const TensorInfo& to = inputs_[input].info();
  const auto refuse = [&](const std::string& cause) {
    fail(ErrorCode::InvalidArgument, "output '", from.name, "' cannot be carried into input '", to.name, "': ", cause);
  };
  if (!may_carry(from, to)) refuse(ir::text("it is ", describe(from), ", and the input is ", describe(to)));
  if (outputs_[output].bound().dtype() != DType::Undefined) refuse("it is bound to a tensor");
  if (std::exchange(inputs_[input].carried_from, static_cast<int>(output)) != static_cast<int>(output)) {
    inputs_[input].reset_state();
  }
}

InputPort& SessionState::carried_input(std::size_t index) {
  check_place(index, inputs_.size(), false, "input");
  InputPort& input = inputs_[index];
  if (!input.is_carried()) fail(ErrorCode::InvalidArgument, "nothing is carried into input '", input.info().name, "'");
  return input;
}

void SessionState::start_state(InputPort& input) {
  if (input.held()) return;
  const TensorInfo& info = input.info();
  input.stand_in = {};  // There may be no room for two.
  input.stand_in = info.has_default ? Feed{loaded_.default_of(info.name)}
                                    : blank_state(info, loaded_.outputs()[input.carried_from], inputs_);
}

const Feed& SessionState::state(std::size_t input) {
  const ir::MemoryScope scope(loaded_.budget());
  start_state(carried_input(input));
  return inputs_[input].present();
}

void SessionState::set_state(std::size_t input, Feed feed) {
  const ir::MemoryScope scope(loaded_.budget());
  check_place(input, inputs_.size(), feed.on_device, "input");
  carried_input(input).check(feed);
  check_memory(feed.tensor, feed.on_device, "input", inputs_[input].info());
  share_ownership(feed.tensor);
  if (feed && !feed.on_device) feed.tensor = feed.tensor.clone();
  inputs_[input].set_state(feed);
}

void SessionState::reset_state() {
  resets_state_after_flight_ = in_flight_ != nullptr;
  if (resets_state_after_flight_) return;
  for (InputPort& input : inputs_) input.reset_state();
}

/// Also gathers the arguments and the destinations.
Runner& SessionState::runner_for_fed_inputs() {
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    const bool on_device = outputs_[index].bound().memory() == Memory::Device;
    destinations_[index] = {on_device ? Destination::Place::Device : Destination::Place::Host};
  }
  fed_.resize(inputs_.size());
  std::size_t count = 0;
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    InputPort& input = inputs_[index];
    const TensorInfo& info = input.info();
    if (input.is_carried()) start_state(input);
    const bool is_fed = input.present() || info.is_optional;
    fed_[index] = is_fed;
    if (!is_fed && !info.has_default) fail(ErrorCode::InvalidArgument, "input '", info.name, "' was not given");
    if (!is_fed) continue;
    if (count == arguments_.size()) arguments_.emplace_back();
    input.describe(arguments_[count++]);
    if (!input.is_carried()) continue;
    // An optional holds its tensor on the host, in row-major order.
    Destination& destination = destinations_[input.carried_from];
    if (!info.is_optional) destination = {Destination::Place::WhereItIs, static_cast<int>(count) - 1};
  }
  for (const InputPort& input : inputs_) {
    if (input.is_carried() && input.info().is_optional) destinations_[input.carried_from] = {};
  }
  arguments_.resize(count);
  const auto found = runners_.find(fed_);
  if (found != runners_.end()) return found->second;
  return runners_.try_emplace(fed_, loaded_.program(fed_), environment_, callers_arena_).first->second;
}

/// Kernels write their outputs while they and later ones still read.
void SessionState::check_overlaps() const {
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    const minirt::Tensor& bound = outputs_[index].bound();
    if (bound.size() == 0) continue;
    const auto refuse_if = [&](const Tensor& other, bool on_device, std::string_view role, const std::string& name) {
      if (on_device != (bound.memory() == Memory::Device) || !overlap(Internals::to_ir(bound), other)) return;
      fail(ErrorCode::InvalidArgument, "output '", loaded_.outputs()[index].name, "' is bound to memory that ", role,
           " '", name, "' uses too", role == "input" ? "; to feed an output back, carry it" : "");
    };
    for (const InputPort& input : inputs_) {
      refuse_if(input.present().tensor, input.present().on_device, "input", input.info().name);
    }
    for (std::size_t other = 0; other < index; ++other) {
      const minirt::Tensor& earlier = outputs_[other].bound();
      refuse_if(Internals::to_ir(earlier), earlier.memory() == Memory::Device, "output", loaded_.outputs()[other].name);
    }
  }
}

bool SessionState::uses_callers_device_memory() const {
  const auto is_lent = [](const InputPort& input) {
    return input.present().on_device && !input.present().tensor.owns_elements();
  };
  const auto is_bound = [](const OutputPort& output) { return output.bound().memory() == Memory::Device; };
  return std::ranges::any_of(inputs_, is_lent) || std::ranges::any_of(outputs_, is_bound);
}

void SessionState::launch(bool waits) {
  Runner& runner = runner_for_fed_inputs();
  check_overlaps();
  runner.run(arguments_, destinations_, [this](const Delivery& delivery) {
    const int input = delivery.destination.carried_into;
    return outputs_[delivery.output].take(delivery, input >= 0 ? &arguments_[input] : nullptr,
                                          loaded_.outputs()[delivery.output].name, environment_);
  });
  if (runner.has_selected() && loaded_.options().log) trace_selection(runner);
  if (waits) return complete(runner);
  if (queue_) queue_->mark_end_of_run();
  in_flight_ = &runner;
}

void SessionState::trace_selection(const Runner& runner) const {
  Tally kernels;
  std::string inputs;
  for (const Argument& input : arguments_)
    inputs += ir::text(inputs.empty() ? " for " : ", ", ir::describe(input.type));
  for (const Stage* stage : runner.last_stages()) {
    for (const KernelCall& call : stage->calls()) kernels.add(stage->describe(call).kernel);
    for (const NodeLabel* node : stage->left_on_host()) {
      loaded_.log(LogLevel::Debug, ir::text(node->describe(), " has no CUDA kernel, and runs on the CPU"));
    }
  }
  loaded_.log(LogLevel::Debug, ir::text("selected ", kernels.text(), inputs, "; threads: ", threads_.size()));
}

void SessionState::complete(const Runner& runner) {
  if (queue_) queue_->synchronize();
  environment_.stop_if_device_failed();
  loaded_.weights().settle();
  keep_results();
  last_runner_ = &runner;
}

/// The state moves on only once nothing else can fail.
void SessionState::keep_results() {
  shown_.reserve(outputs_.size());
  for (OutputPort& output : outputs_) shown_.push_back(output.finish(model_));
  for (const InputPort& input : inputs_) {
    if (input.is_carried()) input.check(outputs_[input.carried_from].result());
  }
  for (InputPort& input : inputs_) {
    if (input.is_carried()) input.set_state(outputs_[input.carried_from].result());
  }
}

void SessionState::with_device(FunctionRef<void()> work) { queue_ ? queue_->with_device(work) : work(); }

void SessionState::attempt(FunctionRef<void()> work) {
  try {
    work();
  } catch (...) {
    forget_results();
    // Kernels in flight may still write to the caller's buffers.
    if (queue_) queue_->abandon();
    // Bad data on the device came before whatever it has led to.
    environment_.stop_if_device_failed();
    throw;
  }
}

void SessionState::start(bool waits) {
  refuse_if_in_flight();
  const ir::MemoryScope scope(loaded_.budget());
  environment_.cancelled = false;
  enqueue_error_.reset();
  if (environment_.profile) run_started_ = Clock::now();
  forget_results();
  // What earlier runs have left must not keep this one from fitting, nor what this one leaves another Session's.
  for (bool has_leftovers = !runners_.empty();; has_leftovers = false) {
    try {
      return with_device([&] {
        if (queue_) queue_->begin_run(uses_callers_device_memory());
        attempt([&] { launch(waits); });
      });
    } catch (const ir::Failure& failure) {
      if (failure.error().code != ErrorCode::OutOfMemory) throw;
      release_memory();
      if (!has_leftovers) throw;
    }
  }
}

void SessionState::enqueue() {
  refuse_if_in_flight();
  try {
    start(false);
  } catch (...) {
    enqueue_error_ = ir::current_error();
    throw;
  }
}

void SessionState::wait() {
  if (enqueue_error_) throw ir::Failure(*std::exchange(enqueue_error_, std::nullopt));
  if (in_flight_ == nullptr) fail(ErrorCode::InvalidArgument, "no run is in flight");
  const ir::MemoryScope scope(loaded_.budget());
  const Runner& runner = *std::exchange(in_flight_, nullptr);
  try {
    with_device([&] {
      attempt([&] {
        if (queue_) queue_->synchronize();
        environment_.stop_if_cancelled();
        complete(runner);
      });
    });
  } catch (...) {
    if (resets_state_after_flight_) reset_state();
    throw;
  }
  if (resets_state_after_flight_) reset_state();
}

void SessionState::release_memory() {
  runners_.clear();
  for (OutputPort& output : outputs_) output.release();
}

void SessionState::forget_results() {
  last_runner_ = nullptr;
  shown_.clear();
  for (OutputPort& output : outputs_) output.forget_result();
}

const Feed& SessionState::result(std::size_t output) const {
  if (output >= shown_.size()) {
    fail(ErrorCode::InvalidArgument, "there is no output ", output, shown_.empty() ? " until a run succeeds" : "");
  }
  return outputs_[output].result();
}

const Container& SessionState::result_sequence(std::size_t output) const {
  const Feed& feed = result(output);
  if (feed.sequence) return *feed.sequence;
  fail(ErrorCode::InvalidArgument, "output '", loaded_.outputs()[output].name, "' ",
       feed ? "is not a sequence" : "has no value");
}

Plan SessionState::plan() const {
  if (last_runner_ == nullptr) fail(ErrorCode::InvalidArgument, "there is no plan until a run has succeeded");
  Plan plan;
  for (const Stage* stage : last_runner_->last_stages()) {
    for (const KernelCall& call : stage->calls()) {
      plan.steps.push_back(stage->describe(call));
      plan.steps.back().start_milliseconds =
          std::chrono::duration<double, std::milli>(call.started - run_started_).count();
    }
    plan.arena_bytes += stage->needed_arena_bytes(false);
    plan.device_arena_bytes += stage->needed_arena_bytes(true);
  }
  return plan;
}

}  // namespace minirt::runtime
