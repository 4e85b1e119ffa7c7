#include "minirt/session.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>

#include "api/internals.h"
#include "api/load/interface.h"
#include "api/load/loaded_model.h"
#include "api/output_buffers.h"
#include "execute/runner.h"

namespace minirt {
namespace {

using Clock = std::chrono::steady_clock;
using ir::fail;

constexpr int kMostThreads = 1024;

SessionOptions checked(const SessionOptions& options) {
  if (options.threads < 0 || options.threads > kMostThreads) {
    fail(ErrorCode::InvalidArgument, "the thread count must be from 0 to ", kMostThreads, ", not ", options.threads);
  }
  if (reinterpret_cast<std::uintptr_t>(options.arena) % Allocator::kAlignment != 0) {
    fail(ErrorCode::InvalidArgument, "the arena must be aligned to ", Allocator::kAlignment, " bytes");
  }
  return options;
}

void add_steps(const runtime::Stage& stage, Clock::time_point run_started, Plan& plan) {
  for (const runtime::KernelCall& call : stage.calls) {
    const std::chrono::duration<double, std::milli> start = call.started - run_started;
    plan.steps.push_back({call.label->name, std::string(call.operation), call.emitted.info.name,
                          call.emitted.on_device ? Device::Cuda : Device::Cpu,
                          Shape(call.output_shape.begin(), call.output_shape.end()), call.emitted.info.flops,
                          call.milliseconds, start.count()});
  }
  plan.arena_bytes += stage.arenas[0].bytes;
  plan.device_arena_bytes += stage.arenas[1].bytes;
}

}  // namespace

struct Session::State {
  State(const Model& shared_model, const SessionOptions& options)
      : model(shared_model),
        loaded(Internals::loaded(model)),
        callers_arena(static_cast<std::byte*>(options.arena), options.arena != nullptr ? options.arena_bytes : 0),
        threads(options.threads),
        queue(loaded.accelerator() != nullptr ? loaded.accelerator()->make_queue(options.stream) : nullptr),
        environment{loaded.registry(),    loaded.cpu(), threads,
                    loaded.accelerator(), queue.get(),  loaded.options().allow_fallback,
                    options.profile},
        inputs(loaded.inputs().size()),
        output_buffers(loaded.outputs().size()),
        outputs_on_device(loaded.outputs().size()) {}

  void check_place(std::size_t index, std::size_t count, const Tensor& tensor, std::string_view role) const {
    if (index >= count) fail(ErrorCode::InvalidArgument, "there is no ", role, " ", index, "; the model has ", count);
    if (tensor.memory() == Memory::Device && !queue) {
      fail(ErrorCode::InvalidArgument, role, " ", index, " is in device memory, but the model runs on the CPU");
    }
  }

  void set_input(std::size_t index, const Tensor& tensor) {
    check_place(index, inputs.size(), tensor, "input");
    if (tensor.dtype() != DType::Undefined) runtime::check_input(loaded.inputs()[index], Internals::to_ir(tensor));
    inputs[index] = tensor;
  }

  void bind_output(std::size_t index, const Tensor& tensor) {
    check_place(index, output_buffers.size(), tensor, "output");
    output_buffers[index].bind(tensor);
    outputs_on_device[index] = tensor.memory() == Memory::Device;
  }

  void feed_in_order(const std::vector<Tensor>& tensors) {
    const auto required = std::ranges::count(loaded.inputs(), false, &TensorInfo::has_default);
    if (std::ssize(tensors) != required) {
      fail(ErrorCode::InvalidArgument, "the model takes ", required, " inputs, but ", tensors.size(), " were given");
    }
    for (std::size_t index = 0, given = 0; index < inputs.size(); ++index) {
      if (!loaded.inputs()[index].has_default) set_input(index, tensors[given++]);
    }
  }

  /// Also gathers the arguments.
  runtime::Runner& runner_for_fed_inputs() {
    fed.clear();
    arguments.clear();
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      const ir::Tensor& tensor = Internals::to_ir(inputs[index]);
      const TensorInfo& info = loaded.inputs()[index];
      fed.push_back(tensor.dtype() != DType::Undefined);
      if (!fed.back() && !info.has_default) fail(ErrorCode::InvalidArgument, "input '", info.name, "' was not given");
      if (!fed.back()) continue;
      arguments.push_back({{tensor.dtype(), tensor.shape()}, tensor.bytes(), inputs[index].memory() == Memory::Device});
    }
    const auto found = runners.find(fed);
    if (found != runners.end()) return found->second;
    return runners.try_emplace(fed, loaded.program(fed), environment, callers_arena).first->second;
  }

  void compute() {
    runtime::Runner& runner = runner_for_fed_inputs();
    outputs.resize(output_buffers.size());
    runner.run(arguments, outputs_on_device, [this](std::size_t index, const ir::ValueType& type) {
      outputs[index] = output_buffers[index].take(type, loaded.outputs()[index].name);
      return static_cast<std::byte*>(outputs[index].raw_data());
    });
    if (queue) queue->synchronize();
    last_runner = &runner;
  }

  void forget_results() {
    last_runner = nullptr;
    outputs.clear();
  }

  void run() {
    const ir::MemoryScope scope(loaded.budget());
    environment.cancelled = false;
    if (environment.profile) run_started = Clock::now();
    forget_results();
    try {
      queue ? queue->with_device([this] { compute(); }) : compute();
    } catch (...) {
      outputs.clear();
      // Kernels in flight may still write to the caller's buffers. The first failure is the one to report.
      if (queue) static_cast<void>(guarded("", [this] { queue->with_device([this] { queue->synchronize(); }); }));
      throw;
    }
  }

  Model model;
  const runtime::LoadedModel& loaded;
  std::span<std::byte> callers_arena;
  runtime::ThreadPool threads;
  std::unique_ptr<runtime::DeviceQueue> queue;
  runtime::Environment environment;
  /// By which inputs are fed.
  std::map<std::vector<bool>, runtime::Runner> runners;
  /// Null unless the last run succeeded.
  const runtime::Runner* last_runner = nullptr;
  Clock::time_point run_started;

  std::vector<Tensor> inputs;
  std::vector<OutputBuffers> output_buffers;
  std::vector<bool> outputs_on_device;
  std::vector<Tensor> outputs;

  // Kept between runs for their capacity.
  std::vector<bool> fed;
  std::vector<runtime::Argument> arguments;
};

Session::Session(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

Result<Session> Session::create(const Model& model, const SessionOptions& options) {
  return guarded(Internals::loaded(model).origin(),
                 [&] { return Session(std::make_unique<State>(model, checked(options))); });
}

const Model& Session::model() const noexcept { return state_->model; }

Status Session::set_input(std::size_t index, const Tensor& tensor) {
  return guarded(state_->loaded.origin(), [&] { state_->set_input(index, tensor); });
}

Status Session::set_input(std::string_view name, const Tensor& tensor) {
  return guarded(state_->loaded.origin(),
                 [&] { state_->set_input(runtime::index_of(model().inputs(), name, "input"), tensor); });
}

Status Session::bind_output(std::size_t index, const Tensor& tensor) {
  return guarded(state_->loaded.origin(), [&] { state_->bind_output(index, tensor); });
}

Status Session::bind_output(std::string_view name, const Tensor& tensor) {
  return guarded(state_->loaded.origin(),
                 [&] { state_->bind_output(runtime::index_of(model().outputs(), name, "output"), tensor); });
}

Status Session::run() {
  return guarded(state_->loaded.origin(), [&] { state_->run(); });
}

Result<std::vector<Tensor>> Session::run(const std::vector<Tensor>& inputs) {
  return guarded(state_->loaded.origin(), [&] {
    try {
      state_->feed_in_order(inputs);
    } catch (...) {
      // Not beforehand, since `inputs` may be outputs().
      state_->forget_results();
      throw;
    }
    state_->run();
    return state_->outputs;
  });
}

const std::vector<Tensor>& Session::outputs() const noexcept { return state_->outputs; }

void Session::cancel() noexcept { state_->environment.cancelled = true; }

Result<Plan> Session::plan() const {
  return guarded(state_->loaded.origin(), [&] {
    if (state_->last_runner == nullptr) fail(ErrorCode::InvalidArgument, "there is no plan until a run has succeeded");
    Plan plan;
    for (const runtime::Stage* stage : state_->last_runner->last_stages()) add_steps(*stage, state_->run_started, plan);
    return plan;
  });
}

}  // namespace minirt
