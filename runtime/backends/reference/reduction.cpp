// Reductions, softmax and normalizations in plain loops.
#include "reference/reduction.h"

#include "backends/reference/reference_backend.h"

namespace minirt::runtime {

void ReferenceBackend::reduce(PrepareContext& plan, kernels::ReduceOp op, const kernels::AxisSplit& split,
                              const Operand& x, const Operand& y) const {
  plan.emit({"reduce_reference"},
            [=](RunContext& run) { kernels::reference::reduce(op, split, run.data<float>(x), run.data<float>(y)); });
}

void ReferenceBackend::softmax(PrepareContext& plan, const kernels::AxisSplit& split, bool logarithm, const Operand& x,
                               const Operand& y) const {
  plan.emit({"softmax_reference"}, [=](RunContext& run) {
    kernels::reference::softmax(split, logarithm, run.data<float>(x), run.data<float>(y));
  });
}

void ReferenceBackend::layer_norm(PrepareContext& plan, const kernels::LayerNormParams& params, const Operand& x,
                                  const Operand& scale, const Operand& bias, const Operand& y) const {
  plan.emit({"layer_norm_reference"}, [=](RunContext& run) {
    kernels::reference::layer_norm(params, run.data<float>(x), run.data<float>(scale), run.data<float>(bias),
                                   run.data<float>(y));
  });
}

void ReferenceBackend::group_norm(PrepareContext& plan, const kernels::GroupNormParams& params, const Operand& x,
                                  const Operand& scale, const Operand& bias, const Operand& y) const {
  plan.emit({"group_norm_reference"}, [=](RunContext& run) {
    kernels::reference::group_norm(params, run.data<float>(x), run.data<float>(scale), run.data<float>(bias),
                                   run.data<float>(y));
  });
}

}  // namespace minirt::runtime
