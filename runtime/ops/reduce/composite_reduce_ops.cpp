// The Reduce operators that are spelled out round a sum.
#include "ops/reduce/axes.h"
#include "ops/reduce/reduction.h"

namespace minirt::runtime {
namespace {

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

constexpr OperatorEntry kCompositeReduceOps[] = {
    reduction_entry("ReduceL1", make<CompositeReduction, Formula::L1>),
    reduction_entry("ReduceL2", make<CompositeReduction, Formula::L2>),
    reduction_entry("ReduceSumSquare", make<CompositeReduction, Formula::SumSquare>),
    reduction_entry("ReduceLogSum", make<CompositeReduction, Formula::LogSum>),
    reduction_entry("ReduceLogSumExp", make<CompositeReduction, Formula::LogSumExp>),
};

}  // namespace

OperatorTable composite_reduce_ops() { return kCompositeReduceOps; }

}  // namespace minirt::runtime
