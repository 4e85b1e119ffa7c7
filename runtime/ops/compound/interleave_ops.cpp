// Interleave: the channels of two images of one shape in turns, which is a Concat and a channel shuffle in one copy.
#include "backends/backend.h"
#include "ops/operator.h"

namespace minirt::runtime {
namespace {

class Interleave final : public Operator {
 public:
  void infer_shapes(InferContext& node) const override {
    Shape shape = node.shape(0);
    require(ir::may_equal(shape, node.shape(1)), "cannot join ", shape, " and ", node.shape(1));
    shape[1] = ir::multiply_dims(shape[1], 2);
    node.set_shape(0, shape);
  }

  void arrange(LayoutContext& node) const override {
    const Layout layout = Layout::channels_last(node.shape(0).rank());
    node.read(0, layout);
    node.read(1, layout);
    node.write(0, layout);
    node.run_on_backend();
  }

  void prepare(PrepareContext& node) const override {
    Operand even = node.output(0);
    even.shape[1] /= 2;
    even.strides[1] = 2;
    node.backend().interleave(node, node.input(0), node.input(1), even);
  }
};

constexpr OperatorEntry kInterleaveOps[] = {
    {"Interleave", {}, {2, 2}, {1, 1}, ir::kFloats, Kernels::Backend, make<Interleave>, kPrivateDomain},
};

}  // namespace

OperatorTable interleave_ops() { return kInterleaveOps; }

}  // namespace minirt::runtime
