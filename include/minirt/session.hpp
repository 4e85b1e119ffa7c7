// Runs a Model.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "minirt/export.h"
#include "minirt/model.hpp"
#include "minirt/result.hpp"
#include "minirt/tensor.hpp"

namespace minirt {

struct SessionOptions {
  /// Threads that share a run, the caller's included. 0 means one for each core that this process may use.
  int threads = 0;

  /// The caller's memory for intermediate tensors, aligned to Allocator::kAlignment. Plan::arena_bytes says how
  /// much is needed; a run that needs more fails. Null lets the Session allocate.
  void* arena = nullptr;
  std::size_t arena_bytes = 0;

  /// The cudaStream_t to run on. Null gives the Session a stream of its own.
  void* stream = nullptr;

  /// Times every step, for Session::plan().
  bool profile = false;
};

/// One kernel call of a run.
struct PlanStep {
  std::string node;
  /// The operator with what was fused into it, such as "Conv+Relu".
  std::string operation;
  std::string kernel;
  Device device = Device::Cpu;
  Shape output_shape;
  double flops = 0;
  /// With SessionOptions::profile, the time that the step took in the last run.
  double milliseconds = 0;
};

struct Plan {
  std::vector<PlanStep> steps;
  std::size_t arena_bytes = 0;
  std::size_t device_arena_bytes = 0;
};

/// Holds the inputs, the working memory and the threads of one run at a time. Use one Session from one thread at
/// a time, and as many Sessions of a Model at once as you like.
///
/// The first run at a set of input shapes makes a plan for them. Later runs at those shapes allocate nothing.
class MINIRT_API Session {
 public:
  static Result<Session> create(const Model& model, const SessionOptions& options = {});

  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  const Model& model() const noexcept;

  /// Feeds an input to every run from now on, without copying it. `index` counts Model::inputs(). A
  /// default-constructed Tensor takes the input back.
  Status set_input(std::size_t index, const Tensor& tensor);
  Status set_input(std::string_view name, const Tensor& tensor);

  /// Has every run from now on write an output straight into `tensor`, which must have the output's type and
  /// shape and overlap no input. A default-constructed Tensor undoes it.
  Status bind_output(std::size_t index, const Tensor& tensor);
  Status bind_output(std::string_view name, const Tensor& tensor);

  /// Computes the outputs, and returns when they are complete. After a failure the Session can be used again.
  Status run();

  /// Feeds `inputs` in order to the inputs that have no default, runs, and returns the outputs.
  Result<std::vector<Tensor>> run(const std::vector<Tensor>& inputs);

  /// The results of the last run, in the order of Model::outputs(); none if it failed. Copy a Tensor to keep it:
  /// a later run then leaves its elements alone, unless they were bound with bind_output().
  const std::vector<Tensor>& outputs() const noexcept;

  /// Ends the run in progress with ErrorCode::Cancelled, at its next step. Any thread may call it. It does nothing
  /// between runs.
  void cancel() noexcept;

  /// What the last run did.
  Result<Plan> plan() const;

 private:
  struct State;

  explicit Session(std::unique_ptr<State> state) noexcept;

  std::unique_ptr<State> state_;
};

}  // namespace minirt
