// Making, changing and reading sequences.

#include <algorithm>

#include "ir/limits.h"
#include "ops/control/sequence.h"
#include "ops/tensor/common.h"

namespace minirt::runtime {
namespace {

void require_possible_length(int64_t length) {
  require(length <= ir::kMaxSequenceLength, "a sequence of ", length, " tensors is beyond the limit of ",
          ir::kMaxSequenceLength);
}

/// A sequence's shapes are its own affair, so an operator that gives a tensor from one leaves the shape open.
class SequenceOperator : public Operator {
 public:
  void infer_shapes(InferContext& /*node*/) const override {}
  void arrange(LayoutContext& node) const override { keep_own_types(node); }

 protected:
  static void require_sequence(const TypeContext& node, int input) {
    if (node.type(input).kind == ValueKind::Sequence) return;
    fail(ErrorCode::InvalidModel, "input ", node.input_name(input), " must be a sequence, but is ",
         ir::describe(node.type(input)));
  }

  static void require_tensor(const TypeContext& node, int input, ir::DTypeSet dtypes) {
    if (!node.has_input(input)) return;
    require(node.type(input).kind == ValueKind::Tensor, "input ", node.input_name(input), " must be a tensor");
    node.require_dtype(input, dtypes);
  }

  /// Emits a kernel that has `fill(run, sequence)` make the node's output, starting from an empty list.
  template <typename Fill>
  static void emit_sequence(PrepareContext& node, const Fill& fill) {
    node.emit({"sequence"}, [fill, output = node.output(0), result = Container()](RunContext& run) mutable {
      result.clear();
      fill(run, result);
      write_handle(run.bytes(output), result);
    });
  }
};

std::span<const Tensor> tensors_of(const RunContext& run, const Operand& sequence) {
  return read_handle(run.bytes(sequence)).tensors();
}

int64_t integer_at(const RunContext& run, const Operand& operand, int64_t index) {
  return operand.dtype == DType::Int32 ? run.data<std::int32_t>(operand)[index] : run.data<int64_t>(operand)[index];
}

/// A position in [0, last] from one that may count from the end. An omitted one is `last`.
std::ptrdiff_t position_in(const RunContext& run, const Operand& position, int64_t length, int64_t last) {
  require(!position || position.size() == 1, "the position must be a single number");
  const int64_t given = position ? integer_at(run, position, 0) : last;
  const int64_t index = given < 0 && position ? given + length : given;
  require(index >= 0 && index <= last, "position ", given, " is outside a sequence of ", length);
  return index;
}

class SequenceEmpty final : public SequenceOperator {
 public:
  explicit SequenceEmpty(const NodeSpec& spec) : dtype_(static_cast<DType>(spec.attributes.get_int("dtype", 1))) {}

  void infer_types(InferContext& node) const override { node.set_dtype(0, dtype_, ValueKind::Sequence); }
  void prepare(PrepareContext& node) const override {
    emit_sequence(node, [](RunContext&, Container&) {});
  }

 private:
  DType dtype_;
};

class SequenceConstruct final : public SequenceOperator {
  void infer_types(InferContext& node) const override {
    for (int input = 1; input < node.input_count(); ++input) node.require_same_dtype({0, input});
    node.set_dtype(0, node.dtype(0), ValueKind::Sequence);
  }

  void prepare(PrepareContext& node) const override {
    auto& inputs = node.kept().reuse<std::vector<Operand>>();
    inputs.clear();
    for (int input = 0; input < node.input_count(); ++input) {
      if (node.has_input(input)) inputs.push_back(node.input(input));
    }
    emit_sequence(node, [&inputs](RunContext& run, Container& sequence) {
      for (const Operand& input : inputs) sequence.push_back(copy_of(run, input));
    });
  }
};

class SequenceInsert final : public SequenceOperator {
  void infer_types(InferContext& node) const override {
    require_sequence(node, 0);
    require_tensor(node, 1, {node.dtype(0)});
    require_tensor(node, 2, kIndexTypes);
    node.set_dtype(0, node.dtype(0), ValueKind::Sequence);
  }

  void prepare(PrepareContext& node) const override {
    emit_sequence(
        node, [from = node.input(0), item = node.input(1), at = node.input(2)](RunContext& run, Container& sequence) {
          sequence = read_handle(run.bytes(from));
          sequence.insert(position_in(run, at, sequence.size(), sequence.size()), copy_of(run, item));
        });
  }
};

class SequenceErase final : public SequenceOperator {
  void infer_types(InferContext& node) const override {
    require_sequence(node, 0);
    require_tensor(node, 1, kIndexTypes);
    node.set_dtype(0, node.dtype(0), ValueKind::Sequence);
  }

  void prepare(PrepareContext& node) const override {
    emit_sequence(node, [from = node.input(0), at = node.input(1)](RunContext& run, Container& sequence) {
      sequence = read_handle(run.bytes(from));
      sequence.erase(position_in(run, at, sequence.size(), sequence.size() - 1));
    });
  }
};

class SequenceAt final : public SequenceOperator {
  void infer_types(InferContext& node) const override {
    require_sequence(node, 0);
    require_tensor(node, 1, kIndexTypes);
    node.set_dtype(0, node.dtype(0));
  }

  void prepare(PrepareContext& node) const override {
    node.emit({"sequence_at"}, [from = node.input(0), at = node.input(1), y = node.output(0)](RunContext& run) {
      const std::span<const Tensor> tensors = tensors_of(run, from);
      copy_to(run, tensors[position_in(run, at, std::ssize(tensors), std::ssize(tensors) - 1)], y);
    });
  }
};

class SequenceLength final : public SequenceOperator {
  void infer_types(InferContext& node) const override {
    require_sequence(node, 0);
    node.set_dtype(0, DType::Int64);
    node.set_shape(0, {});
  }

  void prepare(PrepareContext& node) const override {
    node.emit({"sequence_length"}, [from = node.input(0), y = node.output(0)](RunContext& run) {
      *run.data<int64_t>(y) = std::ssize(tensors_of(run, from));
    });
  }
};

/// A dense tensor as `count` rows that start at `axis`.
struct Rows {
  Rows(DType dtype, const Shape& shape, int axis)
      : count(ir::element_count(shape.slice(0, axis))), bytes(ir::size_in_bytes(dtype, shape.slice(axis))) {}

  int64_t count;
  std::size_t bytes;
};

void copy_rows(const Rows& rows, const std::byte* from, std::size_t from_pitch, std::byte* to, std::size_t to_pitch) {
  for (int64_t row = 0; row < rows.count && rows.bytes > 0; ++row) {
    std::copy_n(from + (row * from_pitch), rows.bytes, to + (row * to_pitch));
  }
}

/// The specification has any `split` override keepdims=0. But PyTorch exports `unbind` as that with a scalar split of
/// 1, and ONNX Runtime drops the axis.
class SplitToSequence final : public SequenceOperator {
 public:
  explicit SplitToSequence(const NodeSpec& spec)
      : axis_(spec.attributes.get_int("axis", 0)), keep_axis_(spec.attributes.get_bool("keepdims", true)) {}

  void infer_types(InferContext& node) const override {
    require_tensor(node, 1, kIndexTypes);
    node.set_dtype(0, node.dtype(0), ValueKind::Sequence);
  }

  void prepare(PrepareContext& node) const override {
    const int axis = ir::normalize_axis(axis_, node.rank(0));
    emit_sequence(node, [this, axis, x = node.input(0), split = node.input(1)](RunContext& run, Container& sequence) {
      const bool drops_axis = !keep_axis_ && (!split || (split.rank() == 0 && integer_at(run, split, 0) == 1));
      const std::byte* from = run.bytes(x);
      for (const int64_t length : part_lengths(run, split, x.shape[axis])) {
        Shape shape = x.shape;
        shape[axis] = length;
        const Rows rows(x.dtype, shape, axis);
        if (drops_axis) shape.erase(axis);
        Tensor part(x.dtype, shape);
        copy_rows(rows, from, Rows(x.dtype, x.shape, axis).bytes, part.bytes(), rows.bytes);
        sequence.push_back(std::move(part));
        from += rows.bytes;
      }
    });
  }

 private:
  static std::vector<int64_t> part_lengths(const RunContext& run, const Operand& split, int64_t total) {
    std::vector<int64_t> lengths;
    if (!split || split.rank() == 0) {
      const int64_t chunk = split ? integer_at(run, split, 0) : 1;
      require(chunk > 0, "the split must be positive, but is ", chunk);
      require_possible_length(total > 0 ? ((total - 1) / chunk) + 1 : 0);
      for (int64_t rest = total; rest > 0; rest -= chunk) lengths.push_back(std::min(chunk, rest));
      return lengths;
    }
    require_possible_length(split.size());
    int64_t sum = 0;
    for (int64_t i = 0; i < split.size(); ++i) {
      lengths.push_back(integer_at(run, split, i));
      require(lengths.back() >= 0, "a split length is negative");
      sum = ir::checked_add(sum, lengths.back());
    }
    require(sum == total, "the split ", lengths, " does not add up to ", total);
    return lengths;
  }

  int64_t axis_;
  bool keep_axis_;
};

class ConcatFromSequence final : public SequenceOperator {
 public:
  explicit ConcatFromSequence(const NodeSpec& spec)
      : axis_(spec.attributes.get_int("axis")), new_axis_(spec.attributes.get_bool("new_axis", false)) {}

  void infer_types(InferContext& node) const override {
    require_sequence(node, 0);
    node.set_dtype(0, node.dtype(0));
  }

  void prepare(PrepareContext& node) const override {
    node.emit({"concat_from_sequence"}, [this, from = node.input(0), y = node.output(0)](RunContext& run) {
      const std::span<const Tensor> tensors = tensors_of(run, from);
      require(!tensors.empty(), "the sequence is empty");
      const int axis = ir::normalize_axis(axis_, tensors.front().rank() + (new_axis_ ? 1 : 0));
      const Shape joined = joined_shape(tensors, axis);
      run.allocate(y, joined);
      std::byte* to = run.bytes(y);
      for (const Tensor& tensor : tensors) {
        const Rows rows(y.dtype, tensor.shape(), axis);
        copy_rows(rows, tensor.bytes(), rows.bytes, to, Rows(y.dtype, joined, axis).bytes);
        to += rows.bytes;
      }
    });
  }

 private:
  Shape joined_shape(const std::span<const Tensor> tensors, int axis) const {
    std::optional<Shape> others;
    int64_t length = 0;
    for (const Tensor& tensor : tensors) {
      Shape shape = tensor.shape();
      length = ir::checked_add(length, new_axis_ ? 1 : shape[axis]);
      if (!new_axis_) shape.erase(axis);
      require(shape == others.value_or(shape), "cannot join ", tensors.front().shape(), " and ", tensor.shape());
      others = shape;
    }
    others->insert(axis, length);
    return *others;
  }

  int64_t axis_;
  bool new_axis_;
};

constexpr OperatorEntry row(std::string_view name, Interval inputs, OperatorFactory create, bool takes_sequence) {
  return {name, {11}, inputs, {1, 1}, ir::kAllTypes, Kernels::Plain, create, "", takes_sequence};
}

constexpr OperatorEntry kSequenceOps[] = {
    row("ConcatFromSequence", {1, 1}, make<ConcatFromSequence>, true),
    row("SequenceAt", {2, 2}, make<SequenceAt>, true),
    row("SequenceConstruct", {1}, make<SequenceConstruct>, false),
    row("SequenceEmpty", {0, 0}, make<SequenceEmpty>, false),
    row("SequenceErase", {1, 2}, make<SequenceErase>, true),
    row("SequenceInsert", {2, 3}, make<SequenceInsert>, true),
    row("SequenceLength", {1, 1}, make<SequenceLength>, true),
    row("SplitToSequence", {1, 2}, make<SplitToSequence>, false),
};

}  // namespace

OperatorTable sequence_ops() { return kSequenceOps; }

}  // namespace minirt::runtime
