// Pooling and resizing in plain loops.
#include <array>

#include "backends/reference/reference_backend.h"
#include "reference/pool.h"
#include "reference/resize.h"

namespace minirt::runtime {

void ReferenceBackend::pool(PrepareContext& plan, const kernels::PoolParams& params, const Operand& x,
                            const Operand& y) const {
  plan.emit({"pool_reference"},
            [=](RunContext& run) { kernels::reference::pool(params, run.data<float>(x), run.data<float>(y)); });
}

void ReferenceBackend::resize(PrepareContext& plan, const ResizeProblem& problem) const {
  plan.emit({"resize_reference"}, [problem](RunContext& run) {
    const Operand& x = problem.x;
    const Operand& y = problem.y;
    std::array<kernels::reference::SampledAxis, ir::kMaxRank> axes;
    for (int axis = 0; axis < y.rank(); ++axis) {
      axes[axis] = {.table = {.outputs = y.shape[axis]}, .x_stride = x.strides[axis], .y_stride = y.strides[axis]};
    }
    for (const ResizeAxis& axis : problem.axes) {
      axes[axis.axis].table = {y.shape[axis.axis], axis.taps, axis.index.data(), axis.weight.data()};
      axes[axis.axis].outside = axis.outside.empty() ? nullptr : axis.outside.data();
    }
    constexpr double kCyclesPerElement = 100;
    run.threads().parallel_for(y.size(), kCyclesPerElement, [&](int64_t begin, int64_t end, int /*thread*/) {
      kernels::reference::resize({axes.data(), y.shape.size()}, problem.extrapolation, run.data<float>(x),
                                 run.data<float>(y), begin, end);
    });
  });
}

}  // namespace minirt::runtime
