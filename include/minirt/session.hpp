// Runs a Model.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "minirt/export.h"
#include "minirt/model.hpp"
#include "minirt/reserved.hpp"
#include "minirt/result.hpp"
#include "minirt/tensor.hpp"

namespace minirt {

/// Session::create() copies them.
struct SessionOptions {
  /// Threads that share a run, the caller's included. 0 means one for each fast core, within the CPU quota.
  int threads = 0;

  /// The caller's memory for intermediate tensors, aligned to Allocator::kAlignment. Plan::arena_bytes says how
  /// much is needed; a run that needs more fails. It must outlive the Session, and holds nothing between runs, so
  /// Sessions that never run at once may share one. Null lets the Session allocate.
  void* arena = nullptr;
  std::size_t arena_bytes = 0;

  /// The cudaStream_t to run on. It belongs to the model's GPU and outlives the Session. Null gives the Session a
  /// stream of its own, which keeps in step with stream 0.
  void* stream = nullptr;

  /// Times every step, for Session::plan(). That slows a run, most of all on a GPU.
  bool profile = false;

  Reserved reserved = {};
};

/// One kernel call of a run.
struct PlanStep {
  /// The name of its node, which may be empty.
  std::string node;
  /// The operator with what was fused into it, such as "Conv+Relu".
  std::string operation;
  /// The code that was picked for it. It is for people: the names may change.
  std::string kernel;
  Device device = Device::Cpu;
  /// That of its first output.
  Shape output_shape;
  /// Its arithmetic operations, with a multiply-add as two; 0 where they are not counted.
  double flops = 0;
  /// With SessionOptions::profile: the time that it took in the last run, and when it began after that run did.
  double milliseconds = 0;
  double start_milliseconds = 0;
  /// What its first input and its first output are stored as, which need not be their types in the model.
  DType input_dtype = DType::Undefined;
  DType output_dtype = DType::Undefined;
  /// Its operands and weights, each counted once, and on a GPU its scratch memory twice. Where a node takes several
  /// steps, the last has them all.
  double bytes = 0;
  /// What is left of a Reserved.
  std::array<std::uint64_t, 6> reserved = {};
};

/// How a model runs at one set of input shapes.
struct Plan {
  /// In the order in which they run.
  std::vector<PlanStep> steps;
  /// The memory for intermediate tensors, on the host and on the GPU.
  std::size_t arena_bytes = 0;
  std::size_t device_arena_bytes = 0;
  Reserved reserved = {};
};

/// Holds the inputs, the working memory and the threads of one run at a time. Use one Session from one thread at
/// a time, and as many Sessions of a Model at once as you like.
///
/// The first run selects kernels and layouts. A run at other shapes only binds them to its sizes, and allocates only
/// where it needs more memory than any before it.
class MINIRT_API Session {
 public:
  /// The Session keeps the model alive.
  static Result<Session> create(const Model& model, const SessionOptions& options = {});

  /// One that has been moved from can only be assigned to or destroyed.
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  const Model& model() const noexcept;

  /// Feeds an input to every run from now on, without copying it. `index` counts Model::inputs(). A
  /// default-constructed Tensor takes the input back, and leaves an optional one without a value. A carried input
  /// starts again from this tensor.
  Status set_input(std::size_t index, const Tensor& tensor);
  Status set_input(std::string_view name, const Tensor& tensor);

  /// The same for an input that is a sequence. Its tensors are in host memory, and borrowed ones are copied.
  Status set_sequence(std::size_t index, const std::vector<Tensor>& tensors);
  Status set_sequence(std::string_view name, const std::vector<Tensor>& tensors);

  /// Has every run from now on write an output straight into `tensor`, which must have the output's type and
  /// shape. A run fails if it overlaps an input or another output. A default-constructed Tensor undoes it.
  Status bind_output(std::size_t index, const Tensor& tensor);
  Status bind_output(std::string_view name, const Tensor& tensor);

  /// From now on each run feeds that output to the next run's input, without a copy and on whichever device it lies.
  /// A cache that the graph extends by a Concat grows in place. A run that fails or is cancelled leaves the state as
  /// it was.
  ///
  /// The state starts as what set_input() gave, or else as the input's default, or else as zeros. In those, an open
  /// axis is as long as the one of its name in another input, and empty if the output names it otherwise.
  Status carry(std::size_t output, std::size_t input);
  Status carry(std::string_view output, std::string_view input);

  /// A copy, in host memory, of what a carried input holds for the next run.
  Result<Tensor> state(std::size_t input);
  Result<Tensor> state(std::string_view input);
  /// Replaces that by a copy of `tensor`. One in device memory is not copied, and must last through the next run.
  Status set_state(std::size_t input, const Tensor& tensor);
  Status set_state(std::string_view input, const Tensor& tensor);
  /// Takes every carried input back to its start.
  void reset_state() noexcept;

  /// Computes the outputs, and returns when they are complete. After a failure the Session can be used again.
  Status run();

  /// Feeds `inputs` in order to the inputs that have no default and are neither carried nor sequences, runs, and
  /// returns the outputs.
  Result<std::vector<Tensor>> run(const std::vector<Tensor>& inputs);

  /// As run(), but returns once the work is queued on the GPU's stream. Later work on that stream sees the outputs that
  /// are bound to device memory. All other outputs, and the carried state, come with wait(). Inputs in host memory have
  /// been read on return; device inputs and bound outputs must last until wait().
  ///
  /// It still waits wherever the host needs a value from the GPU, such as a size that depends on data, and while it
  /// uploads weights or more memory is needed. On the CPU it does all the work.
  ///
  /// Until wait(), another run and any change to inputs, outputs or state are refused, and reset_state() is put off.
  /// For more runs in flight, use more Sessions. Destroying the Session waits, and drops the results.
  Status enqueue();
  /// Waits for that run, and for nothing that was queued after it. It reports whatever went wrong, even if enqueue()
  /// has already done so. It fails if nothing was enqueued.
  Status wait();

  /// The results of the last run, in the order of Model::outputs(); none if it failed. Copy a Tensor to keep it:
  /// a later run then leaves its elements alone, unless they were bound with bind_output().
  ///
  /// A carried output that lies on the device, or grows in place, is copied when its elements are first asked for.
  /// A sequence, and an optional without a value, has a default-constructed Tensor here.
  const std::vector<Tensor>& outputs() const noexcept;
  /// False for an optional output that the last run left without a value, and for all if that run failed.
  bool has_output(std::size_t index) const noexcept;
  /// The tensors of an output that is a sequence. A carried one shares them with the state, so only read them.
  Result<std::vector<Tensor>> output_sequence(std::size_t index) const;

  /// Ends the run in progress with ErrorCode::Cancelled, at its next step. Any thread may call it. It does nothing
  /// between runs. The GPU finishes what is queued, and wait() then drops the results.
  void cancel() noexcept;

  /// What the last run did. It fails unless that run succeeded.
  Result<Plan> plan() const;

 private:
  friend struct Internals;
  struct MINIRT_HIDDEN State;

  explicit Session(std::unique_ptr<State> state) noexcept;

  std::unique_ptr<State> state_;
};

}  // namespace minirt
