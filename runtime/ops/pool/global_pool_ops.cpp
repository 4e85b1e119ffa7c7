// The pools over a whole image, which are reductions.
#include "ops/operator.h"
#include "ops/reduce/axes.h"

namespace minirt::runtime {
namespace {

enum class GlobalOp : std::uint8_t { Average, Max, Lp };

class GlobalPool final : public Operator {
 public:
  GlobalPool(const NodeSpec& spec, GlobalOp op)
      : op_(op), p_(op == GlobalOp::Lp ? read_exponent(spec.attributes) : 0) {}

  void infer_shapes(InferContext& node) const override {
    node.require_rank_at_least(0, 2);
    node.set_shape(0, reduced_shape(node.shape(0), axis_range(2, node.rank(0)), true));
  }

  bool expand(Expansion& node) const override {
    const Dims axes = axis_range(2, node.rank(0));
    if (op_ == GlobalOp::Lp) {
      const Term sum = reduce(node, "ReduceSum", absolute_power(node, widen(node, node.input(0)), p_), axes);
      node.set_output(0, node.cast(root(node, sum, p_), node.dtype(0)));
    } else {
      node.set_output(0, reduce(node, op_ == GlobalOp::Max ? "ReduceMax" : "ReduceMean", node.input(0), axes));
    }
    return true;
  }

 private:
  GlobalOp op_;
  float p_;
};

constexpr OperatorEntry kGlobalPoolOps[] = {
    {"GlobalMaxPool", {1}, {1, 1}, {1, 1}, ir::kFloats, Kernels::Backend, make<GlobalPool, GlobalOp::Max>},
    {"GlobalAveragePool", {1}, {1, 1}, {1, 1}, ir::kFloats, Kernels::Backend, make<GlobalPool, GlobalOp::Average>},
    {"GlobalLpPool", {1}, {1, 1}, {1, 1}, ir::kFloats, Kernels::Backend, make<GlobalPool, GlobalOp::Lp>},
};

}  // namespace

OperatorTable global_pool_ops() { return kGlobalPoolOps; }

}  // namespace minirt::runtime
