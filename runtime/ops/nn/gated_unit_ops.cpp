// SwiGLU and GeGLU: an activation of one input, times the other.
#include "ops/math/unary.h"
#include "ops/nn/fusion.h"
#include "ops/operator.h"

namespace minirt::runtime {
namespace {

class GatedUnit final : public Operator {
 public:
  explicit GatedUnit(const kernels::Unary& gate) : gate_(gate) {}

  void infer_shapes(InferContext& node) const override {
    node.require_same_dtype({0, 1});
    node.require_shape(1, node.shape(0));
    node.set_shape(0, node.shape(0));
  }

  bool expand(Expansion& node) const override {
    node.set_output(0, node.apply("Mul", {apply_unary(node, gate_, node.input(0)), node.input(1)}));
    return true;
  }

 private:
  kernels::Unary gate_;
};

template <kernels::UnaryOp kGate>
std::unique_ptr<Operator> make_gated_unit(const NodeSpec& spec) {
  return std::make_unique<GatedUnit>(with_parameters(kGate, spec.attributes));
}

constexpr OperatorEntry kGatedUnitOps[] = {
    {"SwiGLU", {28}, {2, 2}, {1, 1}, ir::kFloats, Kernels::Backend, make_gated_unit<kernels::UnaryOp::Swish>},
    {"GeGLU", {29}, {2, 2}, {1, 1}, ir::kFloats, Kernels::Backend, make_gated_unit<kernels::UnaryOp::Gelu>},
};

}  // namespace

OperatorTable gated_unit_ops() { return kGatedUnitOps; }

}  // namespace minirt::runtime
