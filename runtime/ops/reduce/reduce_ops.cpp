// The ten Reduce operators.
#include <optional>

#include "backends/backend.h"
#include "ops/operator.h"
#include "ops/reduce/axes.h"
#include "ops/reduce/exact.h"

namespace minirt::runtime {
namespace {

using kernels::ReduceOp;

/// Reads the axes, which were an attribute before they became an input.
class Reduction : public Operator {
 public:
  explicit Reduction(const NodeSpec& spec)
      : listed_axes_(spec.has_input(1) ? std::vector<int64_t>() : spec.attributes.get_ints("axes")),
        keep_axes_(spec.attributes.get_bool("keepdims", true)),
        empty_means_none_(spec.attributes.get_bool("noop_with_empty_axes", false)) {}

  void infer_shapes(InferContext& node) const override {
    node.require_dtype(1, ir::kIntegers);
    if (!node.has_input(1) || node.value(1) != nullptr) {
      node.set_shape(0, reduced_shape(node.shape(0), axes(node), keep_axes_));
    } else if (keep_axes_) {
      node.set_shape(0, Shape::filled(node.rank(0), kUnknown));
    }
  }

 protected:
  bool keep_axes() const { return keep_axes_; }

  Dims axes(TypeContext& node) const {
    const std::span<const int64_t> listed = node.has_input(1) ? *node.integers(1) : listed_axes_;
    if (listed.empty() && !empty_means_none_) return axis_range(0, node.rank(0));
    // As in NumPy and PyTorch, a scalar may be reduced along axis 0 or -1.
    if (node.rank(0) == 0 && listed.size() == 1 && (listed[0] == 0 || listed[0] == -1)) return {};
    // Some exporters name an axis twice.
    Dims distinct;
    for (const int64_t axis : listed) {
      const int normal = ir::normalize_axis(axis, node.rank(0));
      if (!distinct.contains(normal)) distinct.push_back(normal);
    }
    return distinct;
  }

 private:
  std::vector<int64_t> listed_axes_;
  bool keep_axes_;
  bool empty_means_none_;
};

/// The reductions that are a kernel's own.
class PlainReduction final : public Reduction {
 public:
  PlainReduction(const NodeSpec& spec, ReduceOp op) : Reduction(spec), op_(op) {}

  void arrange(LayoutContext& node) const override {
    const Dims reduced = axes(node);
    if (ir::element_count(node.shape(0)) == ir::element_count(node.output_shape(0))) {
      node.run_as_copies();
      node.reshape(0, 0);
    } else if (is_on_backend(node)) {
      const AxisOrder order = node.order(0);
      node.run_on_backend();
      node.read(0, {order});
      node.write(0, {reduced_order(order, reduced, keep_axes())});
    } else {
      node.read(0, {with_innermost(reduced, node.rank(0))});
      node.read_as(0, host_type(node.dtype(0)));
      node.write_as(0, host_type(node.dtype(0)));
    }
  }

  void prepare(PrepareContext& node) const override {
    if (!is_on_backend(node)) return emit_exact_reduction(node, op_);
    Operand x = node.input(0);
    const Operand y = node.output(0);
    if (node.shape(0).contains(0)) return node.backend().reduce(node, op_, {.outer = y.size(), .length = 0}, x, y);
    const auto steps = reduction_steps(x.shape, memory_order(x.shape, x.strides), axes(node));
    for (const kernels::AxisSplit& step : steps) {
      const Operand result = &step == &steps.back() ? y : node.temporary(DType::Float32, {step.outer, step.inner});
      node.backend().reduce(node, op_, step, x, result);
      x = result;
    }
  }

 private:
  static bool is_on_backend(const TypeContext& node) { return host_type(node.dtype(0)) == DType::Float32; }

  static AxisOrder with_innermost(const Dims& axes, int rank) {
    AxisOrder order = reduced_shape(axis_range(0, rank), axes, false);
    for (int axis = 0; axis < rank; ++axis) {
      if (axes.contains(axis)) order.push_back(axis);
    }
    return order;
  }

  ReduceOp op_;
};

enum class Formula : std::uint8_t { L1, L2, SumSquare, LogSum, LogSumExp };

/// A sum with a function before or after it.
class CompositeReduction final : public Reduction {
 public:
  CompositeReduction(const NodeSpec& spec, Formula formula) : Reduction(spec), formula_(formula) {}

  bool expand(Expansion& node) const override {
    const bool needs_floats = formula_ != Formula::L1 && formula_ != Formula::SumSquare;
    const Term x = needs_floats && !ir::kFloats.contains(node.dtype(0)) ? node.cast(node.input(0), DType::Float64)
                                                                        : widen(node, node.input(0));
    node.set_output(0, node.cast(evaluate(node, x, axes(node)), node.dtype(0)));
    return true;
  }

 private:
  Term evaluate(Expansion& node, Term x, const Dims& reduced) const {
    const auto sum = [&](Term term) { return reduce(node, "ReduceSum", term, reduced, keep_axes()); };
    switch (formula_) {
      case Formula::L1:
        return sum(absolute_power(node, x, 1));
      case Formula::L2: {
        if (!ir::kFloats.contains(node.dtype(0))) return root(node, sum(absolute_power(node, x, 2)), 2);
        const Term scale = safe_scale(node, x, reduced);
        const Term norm = root(node, sum(absolute_power(node, node.apply("Div", {x, scale}), 2)), 2);
        return node.apply("Mul", {norm, node.reshape(scale, node.output_shape(0))});
      }
      case Formula::SumSquare:
        return sum(absolute_power(node, x, 2));
      case Formula::LogSum:
        return node.apply("Log", {sum(x)});
      case Formula::LogSumExp:
        break;
    }
    const Term shift = finite(node, reduce(node, "ReduceMax", x, reduced));
    const Term logarithm = log_of_sum(node, node.apply("Exp", {node.apply("Sub", {x, shift})}), reduced, keep_axes());
    return node.apply("Add", {logarithm, node.reshape(shift, node.output_shape(0))});
  }

  /// Subtracting an infinity from itself would give NaN.
  static Term finite(Expansion& node, Term x) {
    const double most = largest_finite(node.dtype_of(x));
    return node.apply("Clip", {x, node.scalar(-most, x), node.scalar(most, x)});
  }

  Formula formula_;
};

constexpr OperatorEntry entry(std::string_view name, OperatorFactory create, ir::DTypeSet dtypes = ir::kNumbers) {
  return {name, {1}, {1, 2}, {1, 1}, dtypes, Kernels::Backend, create};
}

}  // namespace

OperatorTable reduce_ops() {
  static constexpr OperatorEntry kReduceOps[] = {
      entry("ReduceSum", make<PlainReduction, ReduceOp::Sum>),
      entry("ReduceMean", make<PlainReduction, ReduceOp::Mean>),
      entry("ReduceProd", make<PlainReduction, ReduceOp::Product>),
      entry("ReduceMin", make<PlainReduction, ReduceOp::Min>, ir::kAllTypes),
      entry("ReduceMax", make<PlainReduction, ReduceOp::Max>, ir::kAllTypes),
      entry("ReduceL1", make<CompositeReduction, Formula::L1>),
      entry("ReduceL2", make<CompositeReduction, Formula::L2>),
      entry("ReduceSumSquare", make<CompositeReduction, Formula::SumSquare>),
      entry("ReduceLogSum", make<CompositeReduction, Formula::LogSum>),
      entry("ReduceLogSumExp", make<CompositeReduction, Formula::LogSumExp>),
  };
  return kReduceOps;
}

}  // namespace minirt::runtime
