// Operators that copy a tensor, and update the copy by index.
#include <algorithm>
#include <numeric>

#include "ops/math/elementwise.h"
#include "ops/tensor/common.h"
#include "ops/tensor/indexing.h"

namespace minirt::runtime {
namespace {

/// Output 0 is input 0 with `updates` stored in its `blocks`, or combined with them, one after the other.
void emit_scatter(PrepareContext& node, const Operand& updates, const Blocks& blocks, std::optional<RowOp> reduction) {
  const Operand y = node.output(0);
  emit_copy(node, node.input(0), y);
  if (updates.size() == 0) return;
  const kernels::reference::BlockSize block{blocks.length, static_cast<int64_t>(dtype_size(y.dtype))};
  const auto combine = reduction ? kernels::reference::row_function(*reduction, y.dtype) : nullptr;
  node.emit({"scatter"}, [=](RunContext& run) {
    const auto offsets = elements<const int64_t>(run, blocks.offsets);
    const std::byte* update = run.bytes(updates);
    if (combine == nullptr) return kernels::reference::scatter_blocks(update, offsets, block, run.bytes(y));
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

/// Output 0 is input 0, in which each element becomes the mean of itself and of its updates. Integers round down.
template <typename T>
void emit_scatter_mean(PrepareContext& node, const Operand& updates, const Blocks& blocks) {
  const Operand y = node.output(0);
  emit_copy(node, node.input(0), y);
  if (updates.size() == 0) return;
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

/// Its inputs are the data, the indices and the updates.
class Scatter : public Operator {
 public:
  explicit Scatter(const NodeSpec& spec) {
    constexpr std::optional<RowOp> kReductions[] = {{}, RowOp::Add, RowOp::Mul, RowOp::Min, RowOp::Max, {}};
    reduction_ =
        kReductions[spec.attributes.get_choice("reduction", {"none", "add", "mul", "min", "max", "mean"}, "none")];
    averages_ = spec.attributes.get_string("reduction", "") == "mean";
    require(!averages_ || spec.opset >= 29, "the reduction 'mean' needs opset 29");
  }

  void infer_shapes(InferContext& node) const final {
    node.require_same_dtype({0, 2});
    if (averages_) node.require_dtype(0, ir::kNumbers);
    if (const std::optional<Shape> updated = check_indices(node)) node.require_shape(2, *updated);
    node.set_shape(0, node.shape(0));
  }

  void arrange(LayoutContext& node) const final {
    node.read(0, Layout::any(node.rank(0)));
    node.read_as(1, DType::Int64);
    if (!averages_) return;
    for (const int input : {0, 2}) node.read_as(input, widest_like(node.dtype(0)));
    node.write_as(0, widest_like(node.dtype(0)));
  }

  void prepare(PrepareContext& node) const final {
    if (!averages_) return emit_scatter(node, node.input(2), locate(node), reduction_);
    ir::dispatch<double, int64_t, std::uint64_t>(
        node.output(0).dtype, [&]<typename T>() { emit_scatter_mean<T>(node, node.input(2), locate(node)); });
  }

 private:
  /// Returns the shape of what they pick, if that is known.
  virtual std::optional<Shape> check_indices(const TypeContext& node) const = 0;
  virtual Blocks locate(PrepareContext& node) const = 0;

  std::optional<RowOp> reduction_;
  bool averages_ = false;
};

class ScatterElements final : public Scatter {
 public:
  explicit ScatterElements(const NodeSpec& spec) : Scatter(spec), axis_(spec.attributes.get_int("axis", 0)) {}

 private:
  std::optional<Shape> check_indices(const TypeContext& node) const override {
    check_element_indices(node, axis_);
    return node.shape(1);
  }

  Blocks locate(PrepareContext& node) const override {
    return locate_elements(node, node.shape(0), node.input(1), ir::normalize_axis(axis_, node.rank(0)));
  }

  int64_t axis_;
};

class ScatterND final : public Scatter {
 public:
  using Scatter::Scatter;

 private:
  std::optional<Shape> check_indices(const TypeContext& node) const override { return check_tuple_indices(node, 0); }
  Blocks locate(PrepareContext& node) const override { return locate_tuples(node, node.shape(0), node.input(1), 0); }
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
    if (node.has_input(2)) node.read_as(2, DType::Int64);
  }

  void prepare(PrepareContext& node) const override {
    const Shape cache = node.shape(0);
    const int axis = ir::normalize_axis(axis_, cache.rank());
    const int64_t capacity = cache[axis];
    const int64_t steps = node.shape(1)[axis];
    const int64_t rows = ir::element_count(cache.slice(0, axis));
    const Blocks blocks{node.temporary(DType::Int64, {rows, steps}), ir::element_count(cache.slice(axis + 1))};
    node.emit({"cache_offsets"}, [=, this, starts = node.input(2)](RunContext& run) {
      auto* offset = run.data<int64_t>(blocks.offsets);
      for (int64_t row = 0; row < rows; ++row) {
        const int64_t start = starts ? run.data<const int64_t>(starts)[row / (rows / cache[0])] : 0;
        require(start >= 0 && (circular_ || start <= capacity - steps), steps, " steps from write index ", start,
                " do not fit a cache of length ", capacity);
        for (int64_t step = 0; step < steps; ++step) {
          *offset++ = ((row * capacity) + (((start % capacity) + step) % capacity)) * blocks.length;
        }
      }
    });
    emit_scatter(node, node.input(1), blocks, std::nullopt);
  }

 private:
  int64_t axis_;
  bool circular_;
};

constexpr OperatorEntry kScatterOps[] = {
    {"Scatter", {9}, {3, 3}, {1, 1}, ir::kAllTypes, Kernels::Plain, make<ScatterElements>},
    {"ScatterElements", {11}, {3, 3}, {1, 1}, ir::kAllTypes, Kernels::Plain, make<ScatterElements>},
    {"ScatterND", {11}, {3, 3}, {1, 1}, ir::kAllTypes, Kernels::Plain, make<ScatterND>},
    {"TensorScatter", {24}, {2, 3}, {1, 1}, ir::kAllTypes, Kernels::Plain, make<TensorScatter>},
};

}  // namespace

OperatorTable scatter_ops() { return kScatterOps; }

}  // namespace minirt::runtime
