// A stage of a plan while it is being made: values, the memory that they lie in, and the steps between them.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "compile/environment.h"
#include "compile/program.h"
#include "core/constant.h"
#include "core/operand.h"

namespace minirt::runtime {

using BufferId = int;
using ViewId = int;
inline constexpr ViewId kNoView = -1;

/// A flat piece of memory.
struct Buffer {
  enum class Kind : std::uint8_t {
    Arena,
    Constant,
    /// An input, or the result of an earlier stage: slot number `port`.
    Inherited,
    /// The caller's memory for output number `port`.
    Output,
    /// Allocated by the kernel that writes it.
    RunSized,
  };

  Kind kind = Kind::Arena;
  DType dtype = DType::Undefined;
  /// In elements, for an Arena or a Constant.
  int64_t size = 0;
  bool on_device = false;
  int port = -1;
  std::shared_ptr<Constant> constant;
  /// The only node that reads this weight, and so may have its source freed.
  const NodeLabel* sole_reader = nullptr;
  std::vector<ViewId> views;
};

/// A tensor within a buffer. Until the steps are prepared it may still move into a Concat's output, as long as
/// the steps that use it get what they demand.
struct View {
  BufferId buffer = -1;
  int64_t offset = 0;
  Shape shape;
  Strides strides;
  std::vector<Layout> demands;
};

struct PlannedValue {
  /// As the model sees it.
  ValueType type;
  std::string_view name;
  /// The first is what its producer wrote, and the rest are conversions of that.
  std::vector<ViewId> forms;
  /// For a constant that an operator has looked at.
  std::optional<Tensor> contents;
};

/// An operator applied to values.
struct Application {
  CreatedOperator op;
  const NodeLabel* label = nullptr;
  std::vector<Term> inputs;
  /// Absent where an output is omitted.
  std::vector<std::optional<ValueType>> outputs;
  /// The inputs whose contents infer_shapes() asked for.
  std::vector<int> steering_inputs;
};

/// An application whose operands have been placed.
struct Step {
  Application node;
  /// Stands in for the label's in a step that the planner made: "Copy".
  std::string_view operation;
  bool on_device = false;
  std::vector<ViewId> inputs;
  std::vector<ViewId> outputs;
  /// Inputs that are read only through pack(), and the type that they are converted to on the way there.
  std::vector<std::pair<int, DType>> packed_inputs;
};

/// A tensor whose shape only the run will tell.
bool is_open(const ValueType& type);

/// What a value is stored as on the host, unless a kernel asks for something else.
DType host_storage(const ValueType& type);

/// The shape of a value's storage: a scalar handle for a container, and empty for an open tensor.
Shape storage_shape(const ValueType& type);

/// References to its elements stay valid while more are added.
class Dataflow {
 public:
  /// Larger constants would swell every cached plan.
  static constexpr std::size_t kDefaultFoldLimit = std::size_t{4} << 20U;

  explicit Dataflow(Environment& environment, std::size_t fold_limit = kDefaultFoldLimit)
      : environment_(environment), fold_limit_(fold_limit) {}

  Environment& environment() const { return environment_; }
  /// The bytes up to which a constant result is computed while planning.
  std::size_t fold_limit() const { return fold_limit_; }

  Buffer& buffer(BufferId id) { return buffers_[id]; }
  int buffer_count() const { return static_cast<int>(buffers_.size()); }
  View& view(ViewId id) { return views_[id]; }
  Buffer& buffer_of(ViewId id) { return buffer(view(id).buffer); }
  PlannedValue& value(Term term) { return values_[term.id]; }
  /// The form that the value was produced in.
  ViewId home(Term term) { return value(term).forms.at(0); }
  std::deque<Step>& steps() { return steps_; }
  /// For each buffer its address, once that is known.
  std::vector<std::byte*>& addresses() { return addresses_; }

  BufferId add_buffer(Buffer buffer);
  BufferId add_buffer(std::shared_ptr<Constant> constant, bool on_device = false);
  ViewId add_view(BufferId buffer, const Shape& shape, const Strides& strides, int64_t offset = 0);
  /// A new arena buffer, and the view that fills it.
  ViewId add_array(DType dtype, const Shape& shape, const AxisOrder& order, bool on_device);

  /// Without a `home`, the value serves inference only.
  Term add_value(const ValueType& type, ViewId home = kNoView);
  Term add_constant(const Tensor& tensor);

  bool is_constant(Term term);
  /// Whether the view is its buffer's elements, each once.
  bool fills_buffer(ViewId id);
  Operand operand(ViewId id);

 private:
  Environment& environment_;
  std::size_t fold_limit_;
  std::vector<std::byte*> addresses_;
  std::deque<Buffer> buffers_;
  std::deque<View> views_;
  std::deque<PlannedValue> values_;
  std::deque<Step> steps_;
};

}  // namespace minirt::runtime
