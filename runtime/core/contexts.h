// What an operator is shown at each of its steps.
//
// Selection takes a node through them once. Each bind that changes the node's shapes takes it through them again, so
// they must be quick and must not allocate.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/ir_names.h"
#include "core/kept_objects.h"
#include "core/kernel.h"
#include "core/layout.h"
#include "core/operand.h"
#include "core/problem.h"
#include "core/settings.h"
#include "params/fault.h"

namespace minirt::runtime {

class Backend;
class Subroutine;

/// The node's inputs and outputs as the model sees them. Asking about an omitted input fails.
class TypeContext {
 public:
  virtual int input_count() const = 0;
  virtual int output_count() const = 0;
  /// False for one that is omitted or past the end.
  virtual bool has_input(int index) const = 0;
  virtual bool has_output(int index) const = 0;

  virtual const ValueType& type(int input) const = 0;
  DType dtype(int input) const { return outline(input).dtype; }
  ValueKind kind(int input) const { return outline(input).kind; }
  /// Fails on a sequence or an optional.
  const Shape& shape(int input) const;
  int rank(int input) const;
  /// For messages: "'image'", or "1" where the input has no name.
  virtual platform::TextPiece input_name(int input) const = 0;

  /// What has been inferred so far.
  virtual const ValueType& output_type(int output) const = 0;
  const Shape& output_shape(int output) const;

  /// The contents of an input that steer the node, such as a target shape or a list of axes.
  ///
  /// In infer_shapes() this is null where they are not known yet: leave open what depends on them. Selection
  /// then waits for them and infers again, so in later steps an input that infer_shapes() asked for is never null,
  /// and gets no Operand. Each new value costs a bind, so do not ask for what the kernel can read as it runs.
  /// The elements last until the next bind.
  virtual const Tensor* value(int input) = 0;
  /// The same for an input of an integer type.
  virtual std::optional<std::span<const int64_t>> integers(int input) = 0;

  /// The contents of a small input that follows from weights and shapes alone, or null. Nothing waits for them.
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

  /// As type(), for a caller who does not look at the sizes. What never does need not be repeated for new ones.
  virtual const ValueType& outline(int input) const = 0;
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

/// A parameter's type: {a, b}, or a list that the caller holds.
class Terms : public std::span<const Term> {
 public:
  Terms(std::initializer_list<Term> terms) : span(terms.begin(), terms.size()) {}
  template <std::convertible_to<std::span<const Term>> List>
  Terms(const List& terms) : span(terms) {}
};

/// Spells an operator out in simpler ones, for concrete shapes. Each is selected as it is applied. At another shape
/// the literals may differ, but other parts or settings cost a new selection.
class Expansion : public TypeContext {
 public:
  virtual Term input(int index) const = 0;
  virtual void set_output(int index, Term term) = 0;
  /// Whether the model's own device supports it, so that there is no need to spell it out in what that does support.
  virtual bool is_supported(Problem problem) const = 0;

  /// Applies a standard operator at the latest opset, or else a private one of that name. What steers it must be
  /// known, and its output's size must not depend on data.
  Term apply(std::string_view op_type, Terms inputs, const Settings& settings = {});
  virtual std::span<const Term> apply(std::string_view op_type, Terms inputs, const Settings& settings,
                                      int outputs) = 0;

  virtual Term literal(const Tensor& tensor) = 0;
  // Literals that need no Tensor.
  Term scalar(double value, DType dtype);
  Term scalar(double value, Term like) { return scalar(value, dtype_of(like)); }
  /// 0-d.
  Term integer(int64_t value, DType dtype = DType::Int64);
  /// 1-d int64.
  Term ints(const Dims& values) { return ints(std::span<const int64_t>(values)); }
  Term ints(std::initializer_list<int64_t> values) { return ints(std::span(values.begin(), values.size())); }
  Term ints(std::span<const int64_t> values);

  virtual const ValueType& type_of(Term term) const = 0;
  virtual DType dtype_of(Term term) const = 0;
  Shape shape_of(Term term) const;

  // Shorthands for apply(). In reshape(), 0 is a length and -1 the remainder.
  Term reshape(Term x, const Shape& shape);
  Term transpose(Term x, const Dims& order);
  Term slice(Term x, int axis, int64_t start, int64_t end, int64_t step = 1);
  Term cast(Term x, DType dtype);

 protected:
  ~Expansion() = default;
};

/// Says how and where a kernel wants its operands. Selection converts whatever does not fit. Other wishes at another
/// shape cost a new selection.
///
/// By default a kernel runs on the host, and every operand is dense and of the model's type, except that float16
/// and bfloat16 are stored as float32. A sequence or an optional is one int64: see core/container.h.
class LayoutContext : public TypeContext {
 public:
  /// Promises that prepare() only gives the Backend that kind of problem, which lets the node run on a device that
  /// supports it. read_as() and write_as() override what it implies for the operands' types.
  virtual void run_on_backend(Problem problem) = 0;
  void run_on_backend() { run_on_backend(Problem::Floats); }
  void run_as_copies() { run_on_backend(Problem::Copies); }
  /// Whether the model has a GPU.
  virtual bool has_device() const = 0;

  /// How an input lies at present.
  virtual Strides strides(int input) const = 0;
  AxisOrder order(int input) const { return memory_order(shape(input), strides(input)); }
  /// Whether it is the same in every run, whatever the shapes.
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
  ShortText format;
  DType dtype = DType::Float32;
  int64_t size = 0;
  /// Promises that this node packs this input in this format whatever the other shapes are. The source can then be
  /// freed even in a model with dynamic shapes.
  bool serves_every_shape = false;
};

/// Writes all of `packed` from `source`, both in host memory. `source` is the operand's first element and has its
/// strides and type.
using PackFunction = FunctionRef<void(const std::byte* source, std::byte* packed, ThreadPool& threads)>;

/// Fails with the message for a fault in a node's data.
using Complaint = void (*)(const kernels::Fault& fault);

/// Turns a node into kernels. It is not reached if every output is empty.
class PrepareContext : public TypeContext {
 public:
  /// False where it is omitted, ignored, or steers the node.
  virtual Operand input(int index) const = 0;
  /// Where its shape was left open, the kernel calls RunContext::allocate().
  virtual Operand output(int index) const = 0;

  /// Appends `body(RunContext&)` to the node's work.
  template <typename Body>
  void emit(const KernelInfo& info, Body&& body) {
    add_kernel(info, Kernel::calling(kept().keep(std::forward<Body>(body))));
  }
  /// Collects the kernels that `emit_kernels` emits into one, to be called from another: a loop over time, say.
  virtual Kernel record(FunctionRef<void()> emit_kernels) = 0;

  /// Dense, uninitialized, 64-byte aligned memory where the node runs. It lasts through the node's kernels.
  virtual Operand temporary(DType dtype, const Shape& shape) = 0;
  Operand temporary_in_order(DType dtype, const Shape& shape, const AxisOrder& order);
  /// A constant where the node runs. One that equals the last bind's costs nothing but the comparison.
  virtual Operand literal(const Tensor& tensor) = 0;
  Operand scalar(double value, DType dtype);
  /// Host memory for what the kernels refer to.
  virtual KeptObjects& kept() = 0;

  /// A 1-d, 64-byte aligned operand where the node runs. `source` is a view of an input given to read_packed(), or
  /// any host operand. A constant is packed now, at most once for each format among all plans and Sessions. Anything
  /// else is packed in every run, by a kernel emitted here, so `fill` must own what it captures.
  template <typename Fill>
  Operand pack(const Operand& source, const Packing& packing, const Fill& fill) {
    return add_packed(source, packing, source.constant ? fill : kept().keep(fill));
  }

  /// The GPU's if the node was placed there, and else the CPU's.
  virtual const Backend& backend() const = 0;
  virtual bool is_on_device() const = 0;
  /// Only on a device: lets a kernel report bad data, and carry on within bounds. The run then fails with
  /// `complaint` and the node's name, at the latest when it waits for its outputs.
  virtual kernels::Check check_on_device(Complaint complaint) = 0;
  virtual int thread_count() const = 0;
  /// The subgraph in the attribute "body". The values that it captures follow the node's own inputs.
  virtual Subroutine& body() = 0;

 protected:
  ~PrepareContext() = default;

  virtual void add_kernel(const KernelInfo& info, Kernel kernel) = 0;
  virtual Operand add_packed(const Operand& source, const Packing& packing, PackFunction fill) = 0;
};

}  // namespace minirt::runtime
