// Operators that put elements in order.
#include <algorithm>
#include <utility>

#include "backends/simd/layers.h"
#include "ops/tensor/common.h"
#include "ops/tensor/indexing.h"
#include "ops/tensor/shortlist.h"
#include "reference/ordering.h"

namespace minirt::runtime {
namespace {

using kernels::reference::SortKey;

/// Has input 0 and output 0 stored in one of the four types that are sorted, which holds all their values.
void widen_for_sorting(LayoutContext& node) {
  const DType stored = host_type(node.dtype(0));
  node.read_as(0, stored);
  if (node.has_output(0)) node.write_as(0, stored);
}

/// The keys of the elements of `x` from `first` on.
void make_keys(const RunContext& run, const Operand& x, int64_t first, std::span<SortKey> keys) {
  ir::dispatch<float, double, int64_t, std::uint64_t>(
      x.dtype, [&]<typename T>() { kernels::reference::make_sort_keys(run.data<const T>(x) + first, keys); });
}

class TopK final : public Operator {
 public:
  explicit TopK(const NodeSpec& spec)
      : axis_(spec.attributes.get_int("axis", -1)),
        largest_(spec.attributes.get_bool("largest", true)),
        k_(spec, "k", 1, 10) {}

  void infer_types(InferContext& node) const override {
    node.set_dtype(0, node.dtype(0));
    node.set_dtype(1, DType::Int64);
  }

  void infer_shapes(InferContext& node) const override {
    Shape shape = node.shape(0);
    int64_t& length = shape[ir::normalize_axis(axis_, shape.rank())];
    const std::optional<IntegerSpan> k = k_.get(node);
    if (k) {
      require(k->size() == 1, "k must be one number, but is ", *k);
      require(k->front() >= 0 && (length == kUnknown || k->front() <= length), "cannot take the top ", k->front(),
              " along axis ", axis_, " of ", node.shape(0), ", as k asks");
    }
    length = k ? k->front() : kUnknown;
    node.set_shape(0, shape);
    node.set_shape(1, shape);
  }

  void arrange(LayoutContext& node) const override {
    if (!prefer_device(node)) widen_for_sorting(node);
  }

  void prepare(PrepareContext& node) const override {
    const Operand x = node.input(0);
    const int axis = ir::normalize_axis(axis_, x.rank());
    const Shape shape = node.output_shape(node.has_output(0) ? 0 : 1);
    if (const IndexingBackend* device = node.backend().indexing()) {
      return device->top_k(node, {dense_split(x.shape, axis), shape[axis], largest_}, x, node.output(0),
                           node.output(1));
    }
    const Operand indices = node.output(1) ? node.output(1) : node.temporary(DType::Int64, shape);
    const Operand dense = packed(node, x, host_type(x.dtype));
    const bool is_search = largest_ && shape[axis] == 1;
    if (!is_search || !emit_fast_extremes(node, {}, dense_split(x.shape, axis), dense, indices)) {
      emit_selection(node, dense, axis, indices);
    }
    if (node.output(0)) emit_gather(node, x, indices, {Indexing::Elements, axis}, node.output(0));
  }

 private:
  void emit_selection(PrepareContext& node, const Operand& dense, int axis, const Operand& indices) const {
    AxisOrder in_lines = axis_range(0, dense.rank());
    in_lines.erase(axis);
    in_lines.push_back(axis);
    const Operand x = packed(node, dense, dense.dtype, in_lines);
    const int64_t length = x.shape[axis];
    const int64_t k = indices.shape[axis];
    const int64_t inner = ir::element_count(x.shape.slice(axis + 1));
    const Operand all_keys = node.temporary(DType::UInt64, {node.thread_count(), length});
    const Operand orders = node.temporary(DType::Int64, all_keys.shape);
    const Shortlist shortlist(node, x.dtype, length, k, largest_);
    node.emit({shortlist ? "top_k_shortlist" : "top_k"}, [=, this](RunContext& run) {
      const double cycles = 10.0 * static_cast<double>(length);
      run.threads().parallel_for(x.size() / length, cycles, [&](int64_t begin, int64_t end, int thread) {
        const auto keys = elements<SortKey>(run, all_keys).subspan(thread * length, length);
        int64_t* order = run.data<int64_t>(orders) + (thread * length);
        for (int64_t line = begin; line < end; ++line) {
          if (!shortlist || !shortlist.top_k(run, thread, run.data<float>(x) + (line * length), keys.data(), order)) {
            make_keys(run, x, line * length, keys);
            kernels::reference::top_k(keys, k, largest_, order);
          }
          int64_t* chosen = run.data<int64_t>(indices) + (line / inner * k * inner) + (line % inner);
          for (int64_t i = 0; i < k; ++i) chosen[i * inner] = order[i];
        }
      });
    });
  }

  int64_t axis_;
  bool largest_;
  IntegerList k_;
};

/// Gives the open 1-d output `y`, if it is present, these contents.
void store_list(RunContext& run, const int64_t* values, int64_t count, const Operand& y) {
  if (!y) return;
  run.allocate(y, {count});
  std::copy_n(values, count, run.data<int64_t>(y));
}

class Unique final : public Operator {
 public:
  explicit Unique(const NodeSpec& spec) : axis_(spec.attributes), sorted_(spec.attributes.get_bool("sorted", true)) {}

  void infer_types(InferContext& node) const override {
    for (int output = 0; output < node.output_count(); ++output) {
      node.set_dtype(output, output == 0 ? node.dtype(0) : DType::Int64);
    }
  }

  void infer_shapes(InferContext& node) const override {
    Shape shape = axis_.seen(node.shape(0));
    const int64_t slices = std::exchange(shape[axis_.within(shape)], kUnknown);
    node.set_shape(0, shape);
    for (int output = 1; output < node.output_count(); ++output) {
      node.set_shape(output, {output == 2 ? slices : kUnknown});
    }
  }

  void arrange(LayoutContext& node) const override { widen_for_sorting(node); }

  void prepare(PrepareContext& node) const override {
    const Operand x = node.input(0).reshaped(axis_.seen(node.shape(0)));
    const int axis = axis_.within(x.shape);
    const int64_t slices = x.shape[axis];
    Operand rows = x;
    if (axis > 0) {
      Dims order = axis_range(0, x.rank());
      std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
      rows = node.temporary(x.dtype, x.shape.permuted(order));
      emit_copy(node, x.permuted(order), rows);
    }
    const Operand keys = node.temporary(DType::UInt64, {x.size()});
    const Operand lists = node.temporary(DType::Int64, {3, slices});
    const Operand outputs[] = {node.output(0), node.output(1), node.output(2), node.output(3)};
    node.emit({"unique"}, [=, this](RunContext& run) {
      make_keys(run, rows, 0, elements<SortKey>(run, keys));
      auto* list = run.data<int64_t>(lists);
      const kernels::reference::UniqueRows found{list, list + slices, list + (2 * slices)};
      const int64_t width = ir::element_count(rows.shape.slice(1));
      const int64_t count = kernels::reference::unique_rows(run.data<SortKey>(keys), slices, width, sorted_, found);
      store_list(run, found.first, count, outputs[1]);
      store_list(run, found.inverse, slices, outputs[2]);
      store_list(run, found.counts, count, outputs[3]);
      if (outputs[0]) allocate_and_gather(run, x, axis, {found.first, found.first + count}, outputs[0]);
    });
  }

 private:
  AxisOrFlat axis_;
  bool sorted_;
};

constexpr OperatorEntry kSortOps[] = {
    {"TopK", {1, 9}, {1, 1}, {2, 2}, ir::kNumbers, Kernels::Backend, make<TopK>},
    {"TopK", {10}, {2, 2}, {2, 2}, ir::kNumbers, Kernels::Backend, make<TopK>},
    {"Unique", {11}, {1, 1}, {1, 4}, ir::kAllTypes, Kernels::Plain, make<Unique>},
};

}  // namespace

OperatorTable sort_ops() { return kSortOps; }

}  // namespace minirt::runtime
