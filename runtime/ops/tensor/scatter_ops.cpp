// Operators that copy a tensor, and update the copy by index.
#include <algorithm>
#include <numeric>

#include "ops/tensor/common.h"
#include "ops/tensor/indexing.h"
#include "reference/arithmetic.h"

namespace minirt::runtime {
namespace {

using kernels::ElementOp;
using kernels::ScatterOp;

/// Stores `updates` in the `blocks` of `y`, or combines them with those, one after the other.
void emit_scatter(PrepareContext& node, const Operand& updates, const Blocks& blocks, ScatterOp op, const Operand& y) {
  constexpr ElementOp kReductions[] = {ElementOp::Add, ElementOp::Mul, ElementOp::Min, ElementOp::Max};
  const kernels::reference::BlockSize block{blocks.length, static_cast<int64_t>(dtype_size(y.dtype))};
  const auto combine = op != ScatterOp::Replace
                           ? kernels::reference::row_function(kReductions[static_cast<int>(op) - 1], y.dtype)
                           : nullptr;
  node.emit({"scatter"}, [=](RunContext& run) {
    const auto offsets = elements<const int64_t>(run, blocks.offsets);
    const std::byte* update = run.bytes(updates);
    if (combine == nullptr) return kernels::reference::scatter_blocks(update, offsets, block, run.bytes(y));
    if (op == ScatterOp::Add && y.dtype == DType::Float32 && block.elements == 1) {
      auto* sums = run.data<float>(y);
      const float* addend = run.data<float>(updates);
      for (const int64_t offset : offsets) sums[offset] += *addend++;
      return;
    }
    for (const int64_t offset : offsets) {
      std::byte* target = run.bytes(y) + (offset * block.element_bytes);
      combine({block.elements, target, target, update});
      update += block.bytes();
    }
  });
}

/// Holds the sum of any number of T.
__extension__ using WideInteger = __int128;
template <typename T>
using SumOf = std::conditional_t<std::is_integral_v<T>, WideInteger, long double>;

long double mean_of(long double sum, int64_t count) { return sum / static_cast<long double>(count); }
WideInteger mean_of(WideInteger sum, int64_t count) { return (sum / count) - (sum % count < 0 ? 1 : 0); }

/// The type in which a mean is stored.
DType widest_like(DType dtype) {
  if (ir::kFloats.contains(dtype)) return DType::Float64;
  return dtype == DType::UInt64 ? dtype : DType::Int64;
}

/// Each element of `y` becomes the mean of itself and of its updates. Integers round down.
template <typename T>
void emit_scatter_mean(PrepareContext& node, const Operand& updates, const Blocks& blocks, const Operand& y) {
  const Operand by_target = node.temporary(DType::Int64, {blocks.offsets.size()});
  node.emit({"scatter_mean"}, [=](RunContext& run) {
    const int64_t* offsets = run.data<int64_t>(blocks.offsets);
    const std::span<int64_t> order = elements<int64_t>(run, by_target);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [=](int64_t block) { return std::pair(offsets[block], block); });
    const T* values = run.data<T>(updates);
    for (auto first = order.begin(), last = first; first != order.end(); first = last) {
      while (last != order.end() && offsets[*last] == offsets[*first]) ++last;
      T* target = run.data<T>(y) + offsets[*first];
      for (int64_t i = 0; i < blocks.length; ++i) {
        SumOf<T> sum = target[i];
        for (auto block = first; block != last; ++block) sum += values[(*block * blocks.length) + i];
        target[i] = static_cast<T>(mean_of(sum, 1 + (last - first)));
      }
    }
  });
}

/// Output 0 is input 0 with `updates` at `indices`.
void emit_update(PrepareContext& node, ScatterOp op, const Operand& updates, const Operand& indices, Indexing indexing,
                 bool is_distinct = false) {
  const Operand y = node.output(0);
  emit_copy(node, node.input(0), y);
  if (updates.size() == 0) return;
  if (const IndexingBackend* device = node.backend().indexing()) {
    Picking picking = picking_of(y, indices, indexing);
    picking.is_distinct = is_distinct;
    return device->scatter(node, op, updates, picking, y);
  }
  const Blocks blocks = locate(node, y, indices, indexing);
  if (op != ScatterOp::Mean) return emit_scatter(node, updates, blocks, op, y);
  ir::dispatch<double, int64_t, std::uint64_t>(y.dtype,
                                               [&]<typename T>() { emit_scatter_mean<T>(node, updates, blocks, y); });
}

/// Its inputs are the data, the indices and the updates.
class Scatter : public Operator {
 public:
  explicit Scatter(const NodeSpec& spec)
      : op_(static_cast<ScatterOp>(
            spec.attributes.get_choice("reduction", {"none", "add", "mul", "min", "max", "mean"}, "none"))) {
    require(op_ != ScatterOp::Mean || spec.opset >= 29, "the reduction 'mean' needs opset 29");
  }

  void infer_shapes(InferContext& node) const final {
    node.require_same_dtype({0, 2});
    if (op_ == ScatterOp::Mean) node.require_dtype(0, ir::kNumbers);
    if (const std::optional<Shape> updated = check_indices(node)) node.require_shape(2, *updated);
    node.set_shape(0, node.shape(0));
  }

  void arrange(LayoutContext& node) const final {
    node.read(0, Layout::any(node.rank(0)));
    arrange_indices(node,
                    op_ != ScatterOp::Replace && suits_backend(node.dtype(0)) ? Problem::Floats : Problem::Copies);
    if (op_ != ScatterOp::Mean) return;
    for (const int input : {0, 2}) node.read_as(input, widest_like(node.dtype(0)));
    node.write_as(0, widest_like(node.dtype(0)));
  }

  void prepare(PrepareContext& node) const final {
    emit_update(node, op_, node.input(2), node.input(1), indexing(node));
  }

 private:
  /// Returns the shape of what they pick, if that is known.
  virtual std::optional<Shape> check_indices(const TypeContext& node) const = 0;
  virtual Indexing indexing(const TypeContext& node) const = 0;

  ScatterOp op_;
};

class ScatterElements final : public Scatter {
 public:
  explicit ScatterElements(const NodeSpec& spec) : Scatter(spec), axis_(spec.attributes.get_int("axis", 0)) {}

 private:
  std::optional<Shape> check_indices(const TypeContext& node) const override {
    check_element_indices(node, axis_);
    return node.shape(1);
  }

  Indexing indexing(const TypeContext& node) const override {
    return {Indexing::Elements, ir::normalize_axis(axis_, node.rank(0))};
  }

  int64_t axis_;
};

class ScatterND final : public Scatter {
 public:
  using Scatter::Scatter;

 private:
  std::optional<Shape> check_indices(const TypeContext& node) const override { return check_tuple_indices(node, 0); }
  Indexing indexing(const TypeContext& /*node*/) const override { return {Indexing::Tuples, 0}; }
};

/// Writes a run of steps into a cache, from a position of its own for each item of the batch.
class TensorScatter final : public Operator {
 public:
  explicit TensorScatter(const NodeSpec& spec)
      : axis_(spec.attributes.get_int("axis", -2)),
        circular_(spec.attributes.get_choice("mode", {"linear", "circular"}, "linear") == 1) {}

  void infer_shapes(InferContext& node) const override {
    const Shape& cache = node.shape(0);
    const int axis = ir::normalize_axis(axis_, cache.rank());
    require(axis > 0, "attribute 'axis' cannot name the batch axis");
    Shape update = cache;
    update[axis] = kUnknown;
    node.require_same_dtype({0, 1});
    node.require_shape(1, update);
    require(cache[axis] == kUnknown || node.shape(1)[axis] <= cache[axis], "update ", node.shape(1),
            " is longer than the cache ", cache);
    node.require_dtype(2, kIndexTypes);
    node.require_shape(2, {cache[0]});
    node.set_shape(0, cache);
  }

  void arrange(LayoutContext& node) const override {
    prefer_device(node);
    if (node.has_input(2)) node.read_as(2, DType::Int64);
  }

  void prepare(PrepareContext& node) const override {
    const Operand updates = node.input(1);
    const int axis = ir::normalize_axis(axis_, updates.rank());
    if (updates.size() == 0) return emit_copy(node, node.input(0), node.output(0));
    Operand places = place_steps(node, circular_ ? kernels::StepRule::Circular : kernels::StepRule::Linear,
                                 node.input(2), updates.shape[0], updates.shape[axis], node.shape(0)[axis]);
    places.shape = updates.shape.slice(0, axis + 1);
    while (places.strides.rank() <= axis) places.strides.insert(1, 0);
    emit_update(node, ScatterOp::Replace, updates, places, {Indexing::Elements, axis}, true);
  }

 private:
  int64_t axis_;
  bool circular_;
};

constexpr OperatorEntry kScatterOps[] = {
    {"Scatter", {9}, {3, 3}, {1, 1}, ir::kAllTypes, Kernels::Device, make<ScatterElements>},
    {"ScatterElements", {11}, {3, 3}, {1, 1}, ir::kAllTypes, Kernels::Device, make<ScatterElements>},
    {"ScatterND", {11}, {3, 3}, {1, 1}, ir::kAllTypes, Kernels::Device, make<ScatterND>},
    {"TensorScatter", {24}, {2, 3}, {1, 1}, ir::kAllTypes, Kernels::Device, make<TensorScatter>},
};

}  // namespace

OperatorTable scatter_ops() { return kScatterOps; }

}  // namespace minirt::runtime
