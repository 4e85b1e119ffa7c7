// What an operator is shown at each of its steps. The planner implements these.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir_names.h"
#include "core/kernel.h"
#include "core/layout.h"
#include "core/operand.h"

namespace minirt::runtime {

class Backend;
class Environment;

/// The node's inputs and outputs as the model sees them. Asking about an omitted input fails.
class TypeContext {
 public:
  virtual int input_count() const = 0;
  virtual int output_count() const = 0;
  /// False for one that is omitted or past the end.
  virtual bool has_input(int index) const = 0;
  virtual bool has_output(int index) const = 0;

  virtual const ValueType& type(int input) const = 0;
  DType dtype(int input) const { return type(input).dtype; }
  /// Fails on a sequence or an optional.
  const Shape& shape(int input) const;
  int rank(int input) const { return shape(input).rank(); }
  /// For messages: "'image'", or "1" where the input has no name.
  virtual std::string input_name(int input) const = 0;

  /// What has been inferred so far.
  virtual const ValueType& output_type(int output) const = 0;
  const Shape& output_shape(int output) const;

  /// The contents of an input that steer the node, such as a target shape or a list of axes.
  ///
  /// In infer_shapes() this is null where they are not known yet: leave open what depends on them. The planner
  /// then waits for them and infers again, so in later steps an input that infer_shapes() asked for is never null,
  /// and gets no Operand. Each new value costs a new plan, so do not ask for what the kernel can read as it runs.
  virtual const Tensor* value(int input) = 0;

  /// The contents of an input that is a small constant, or null. Asking has no consequences.
  virtual const Tensor* constant(int input) = 0;

  // Checks that fail with a message about the input. Omitted inputs pass.
  void require_rank(int input, int expected) const;
  void require_rank_at_least(int input, int least) const;
  /// Unknown dimensions, on either side, match.
  void require_shape(int input, const Shape& expected) const;
  void require_dtype(int input, ir::DTypeSet allowed) const;
  void require_same_dtype(std::initializer_list<int> inputs) const;

 protected:
  ~TypeContext() = default;
};

/// Setting an omitted output does nothing.
class InferContext : public TypeContext {
 public:
  virtual void set_dtype(int output, DType dtype, ValueKind kind = ValueKind::Tensor) = 0;
  virtual void set_shape(int output, const Shape& shape) = 0;

 protected:
  ~InferContext() = default;
};

/// A value inside an Expansion. The default is an omitted input.
struct Term {
  int id = -1;

  explicit operator bool() const { return id >= 0; }
};

/// Spells an operator out in simpler ones, for concrete shapes. Each is planned as it is applied.
class Expansion : public TypeContext {
 public:
  virtual Term input(int index) const = 0;
  virtual void set_output(int index, Term term) = 0;

  /// Applies a standard operator at the latest opset, or else a private one of that name. What steers it must be
  /// constant, and its output's size must not depend on data.
  Term apply(std::string_view op_type, const std::vector<Term>& inputs, const Attributes& attributes = {});
  virtual std::vector<Term> apply(std::string_view op_type, const std::vector<Term>& inputs,
                                  const Attributes& attributes, int outputs) = 0;

  virtual Term literal(Tensor tensor) = 0;
  /// A 0-d constant of the same type as `like`.
  Term scalar(double value, Term like);
  /// A 1-d int64 constant.
  Term ints(const Dims& values);

  virtual const ValueType& type_of(Term term) const = 0;
  DType dtype_of(Term term) const { return type_of(term).dtype; }
  Shape shape_of(Term term) const;

  // Shorthands for apply(). In reshape(), 0 is a length and -1 the remainder.
  Term reshape(Term x, const Shape& shape);
  Term transpose(Term x, const Dims& order);
  Term slice(Term x, int axis, int64_t start, int64_t end, int64_t step = 1);
  Term cast(Term x, DType dtype);

 protected:
  ~Expansion() = default;
};

/// Says how and where a kernel wants its operands. The planner converts whatever does not fit.
///
/// By default a kernel runs on the host, and every operand is dense and of the model's type, except that float16
/// and bfloat16 are stored as float32. A sequence or an optional is one int64: see ops/control/sequence.h.
class LayoutContext : public TypeContext {
 public:
  /// Promises that prepare() only calls the Backend, which lets the node run on the GPU. Floating-point operands,
  /// float64 too, are then stored in the back end's own type unless read_as() or write_as() name another.
  virtual void run_on_backend() = 0;
  /// The same for a node that only uses Backend::copy(): float64 stays what it is.
  virtual void run_as_copies() = 0;
  /// Whether the model has a GPU.
  virtual bool has_device() const = 0;

  /// How an input lies at present.
  virtual Strides strides(int input) const = 0;
  AxisOrder order(int input) const { return memory_order(shape(input), strides(input)); }
  virtual bool is_constant(int input) const = 0;
  /// Whether the node gives an output of its graph, which will be copied unless it is dense.
  virtual bool gives_graph_output() const = 0;

  virtual void read(int input, const Layout& layout) = 0;
  virtual void write(int output, const Layout& layout) = 0;

  /// Lets one kernel serve several types: the operand is converted as by Cast, on the way in or out.
  virtual void read_as(int input, DType stored) = 0;
  virtual void write_as(int output, DType stored) = 0;

  /// The kernel will read this input only through PrepareContext::pack(), so it is left as it is until then.
  virtual void read_packed(int input) = 0;
  /// The kernel will not read this input.
  virtual void ignore(int input) = 0;

  // Outputs that need no kernel. Where these give every output, prepare() is not called.

  /// The output is the input's memory, read with `strides` from `offset` elements past its first. Both are in terms
  /// of strides(input).
  virtual void view(int output, int input, const Strides& strides, int64_t offset = 0) = 0;
  /// The output is the input's elements in row-major order: a view if the strides allow it, and else a copy.
  virtual void reshape(int output, int input) = 0;
  /// Output 0 is all inputs joined along `axis`. Their producers write straight into it where they can.
  virtual void concatenate(int axis) = 0;

 protected:
  ~LayoutContext() = default;
};

/// A form of a weight that a kernel reads faster.
struct Packing {
  /// Two packings of one operand with equal formats must give equal bytes. It must not depend on the thread count.
  std::string format;
  DType dtype = DType::Float32;
  int64_t size = 0;
  /// Promises that this node packs this input in this format whatever the other shapes are. The source can then be
  /// freed even in a model with dynamic shapes.
  bool serves_every_shape = false;
};

/// Writes all of `packed` from `source`, both in host memory. `source` is the operand's first element and has its
/// strides and type.
using PackFunction = std::function<void(const std::byte* source, std::byte* packed, ThreadPool& threads)>;

/// Turns a node into kernels. It is not reached if every output is empty.
class PrepareContext : public TypeContext {
 public:
  /// False where it is omitted, ignored, or steers the node.
  virtual Operand input(int index) const = 0;
  /// Where its shape was left open, the kernel calls RunContext::allocate().
  virtual Operand output(int index) const = 0;

  /// Appends a kernel to the node's work.
  virtual void emit(KernelInfo info, Kernel kernel) = 0;
  /// Collects the kernels that `emit_kernels` emits into one, to be called from another: a loop over time, say.
  virtual Kernel record(FunctionRef<void()> emit_kernels) = 0;

  /// Dense, uninitialized, 64-byte aligned memory where the node runs. It lasts through the node's kernels.
  virtual Operand temporary(DType dtype, const Shape& shape) = 0;
  /// A table made at planning, kept with the plan where the node runs.
  virtual Operand literal(Tensor tensor) = 0;

  /// A 1-d, 64-byte aligned operand where the node runs. `source` is a view of an input given to read_packed(), or
  /// any host operand. A constant is packed now, at most once for each format among all plans and Sessions. Anything
  /// else is packed in every run, by a kernel emitted here, so `fill` must own what it captures.
  virtual Operand pack(const Operand& source, const Packing& packing, PackFunction fill) = 0;

  /// The GPU's if the node was placed there, and else the CPU's.
  virtual const Backend& backend() const = 0;
  virtual int thread_count() const = 0;
  /// What a nested plan needs, for operators with a body.
  virtual Environment& environment() const = 0;

 protected:
  ~PrepareContext() = default;
};

}  // namespace minirt::runtime
