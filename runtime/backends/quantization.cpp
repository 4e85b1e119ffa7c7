#include "backends/quantization.h"

#include "backends/backend.h"
#include "reference/quantization.h"

namespace minirt::runtime {

void Backend::convert_quantized(PrepareContext& plan, const QuantizationProblem& problem) const {
  plan.emit({"quantization"}, [problem](RunContext& run) {
    const kernels::QuantizationData data = problem.addresses(run);
    run.threads().parallel_for(problem.y.size(), 4, [&](int64_t first, int64_t last, int /*thread*/) {
      kernels::reference::convert_quantized(problem.params, data, first, last);
    });
  });
}

}  // namespace minirt::runtime
