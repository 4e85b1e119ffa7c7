// Det.
#include <algorithm>

#include "ops/operator.h"
#include "reference/determinant.h"

namespace minirt::runtime {
namespace {

class Det final : public Operator {
 public:
  void infer_shapes(InferContext& node) const override {
    node.require_rank_at_least(0, 2);
    const Shape& shape = node.shape(0);
    require(ir::may_equal(shape[shape.rank() - 2], shape.back()), "input ", node.input_name(0), " ", shape,
            " does not hold square matrices");
    node.set_shape(0, shape.slice(0, shape.rank() - 2));
  }

  void arrange(LayoutContext& node) const override {
    node.read_as(0, DType::Float64);
    node.write_as(0, DType::Float64);
  }

  void prepare(PrepareContext& node) const override {
    const int64_t order = node.shape(0).back();
    const int64_t area = order * order;
    const Operand scratch = node.temporary(DType::Float64, {node.thread_count(), area});
    node.emit({"determinant"}, [=, x = node.input(0), y = node.output(0)](RunContext& run) {
      run.threads().parallel_for(y.size(), static_cast<double>(area * order),
                                 [&](int64_t first, int64_t last, int thread) {
                                   double* matrix = run.data<double>(scratch) + (thread * area);
                                   for (int64_t i = first; i < last; ++i) {
                                     std::copy_n(run.data<double>(x) + (i * area), area, matrix);
                                     run.data<double>(y)[i] = kernels::reference::determinant(matrix, order);
                                   }
                                 });
    });
  }
};

constexpr OperatorEntry kDeterminantOps[] = {
    {"Det", {11}, {1, 1}, {1, 1}, ir::kFloats, Kernels::Plain, make<Det>},
};

}  // namespace

OperatorTable determinant_ops() { return kDeterminantOps; }

}  // namespace minirt::runtime
