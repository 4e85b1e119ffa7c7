// Turns the axes of a ResizeProblem into the kernel's table of taps.
#include <algorithm>

#include "backends/cuda/cuda_backend.h"
#include "cuda/resize.h"

namespace minirt::runtime {
namespace {

namespace cuda = kernels::cuda;

void write_taps(const ResizeAxis& axis, cuda::ResizeTap* table) {
  for (std::size_t i = 0; i < axis.index.size(); ++i) {
    const bool outside = !axis.outside.empty() && axis.outside[i / axis.taps] != 0;
    table[i] = {outside ? -1 : axis.index[i], axis.taps == 1 ? 1 : axis.weight[i]};
  }
}

}  // namespace

void CudaBackend::resize(PrepareContext& plan, const ResizeProblem& problem) const {
  ResizeProblem rest = problem;
  while (rest.axes.size() > cuda::kMaxResampledAxes) {
    ResizeProblem first = rest;
    first.axes = rest.axes.first(cuda::kMaxResampledAxes);
    Shape shape = rest.x.shape;
    for (const ResizeAxis& axis : first.axes) shape[axis.axis] = rest.y.shape[axis.axis];
    first.y = plan.temporary_in_order(DType::Float32, shape, problem.order);
    resample(plan, first);
    rest.x = first.y;
    rest.axes = rest.axes.subspan(cuda::kMaxResampledAxes);
  }
  resample(plan, rest);
}

void CudaBackend::resample(PrepareContext& plan, const ResizeProblem& problem) const {
  cuda::ResizeParams params{.extrapolation = problem.extrapolation};
  int64_t count = 0;
  for (const ResizeAxis& axis : problem.axes) count += std::ssize(axis.index);
  require_addressable({problem.x, problem.y});
  require_addressable(static_cast<double>(count));
  const std::span taps = plan.kept().table<cuda::ResizeTap>(count);
  int64_t next = 0;
  for (const int64_t axis : problem.order) {
    cuda::ResizeParams::Axis& entry = params.axes.emplace_back();
    entry = {problem.y.shape[axis], problem.x.strides[axis], problem.y.strides[axis]};
    const auto resampled = std::ranges::find(problem.axes, axis, &ResizeAxis::axis);
    if (resampled == problem.axes.end()) continue;
    entry.taps = resampled->taps;
    entry.first_tap = next;
    write_taps(*resampled, taps.data() + next);
    next += std::ssize(resampled->index);
  }
  const Tensor bytes = Tensor::over(DType::UInt8, {static_cast<int64_t>(taps.size_bytes())}, taps.data());
  emit(plan, {"resize"},
       [params, table = plan.literal(bytes), x = problem.x, y = problem.y](RunContext& run, cuda::Stream stream) {
         return cuda::resize(params, reinterpret_cast<const cuda::ResizeTap*>(run.bytes(table)), on_device(run, x),
                             on_device(run, y), stream);
       });
}

}  // namespace minirt::runtime
