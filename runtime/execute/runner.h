// Runs a program, planning its stages as they are first needed.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "execute/stage_run.h"

namespace minirt::runtime {

/// An input: dense, and of its own type. A container is its handle.
struct Argument {
  ValueType type;
  const std::byte* data = nullptr;
  bool on_device = false;
};

/// Gives the memory that an output is to be written to, once its type is known.
using OutputSink = FunctionRef<std::byte*(std::size_t output, const ValueType& type)>;

/// Belongs to one Session. The program and the environment must outlive it.
class Runner {
 public:
  Runner(const Program& program, Environment& environment, std::span<std::byte> callers_arena = {});

  /// Device work may still be in flight on return. Allocates nothing if it has seen these shapes lately.
  void run(std::span<const Argument> inputs, const std::vector<bool>& outputs_on_device, OutputSink sink);

  /// The stages of the last run, in order.
  std::vector<const Stage*> last_stages() const;

 private:
  /// A stage, what it was planned for, and the stages that have followed it, the most recent first.
  struct CachedStage {
    ~CachedStage();

    /// Open values have their shapes here, and awaited ones their contents.
    std::vector<LiveValue> entering;
    std::vector<bool> outputs_on_device;
    Stage stage;
    std::vector<std::unique_ptr<CachedStage>> successors;
  };
  using Cache = std::vector<std::unique_ptr<CachedStage>>;

  CachedStage& first_stage(std::span<const Argument> inputs, const std::vector<bool>& outputs_on_device);
  CachedStage& next_stage(CachedStage& previous, const Frame& frame);
  CachedStage& add_stage(Cache& cache, int position, std::vector<LiveValue> entering,
                         const std::vector<bool>& outputs_on_device);
  void execute(Stage& stage, Frame& frame, OutputSink sink);
  void trim_cache();

  const Program& program_;
  Environment& environment_;
  Cache first_stages_;
  bool cache_grew_ = false;
  /// By depth.
  std::deque<Frame> frames_;
  /// By slot: where a value that enters a stage lies.
  std::vector<std::byte*> addresses_;
};

}  // namespace minirt::runtime
