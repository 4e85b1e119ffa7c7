// Reductions and softmax along one axis.
#include "cuda/device/functions.cuh"
#include "cuda/device/lines.cuh"
#include "cuda/reduction.h"

namespace minirt::kernels::cuda {
namespace {

struct ReduceArguments {
  Lines lines;
  ReduceOp op;
  float divisor;
  Source x;
  Target y;
};

__device__ float itself(float x) { return x; }

__device__ float reduce_line(ReduceOp op, const Line& line, Source x) {
  switch (op) {
    case ReduceOp::Min:
      return line.fold(x, INFINITY, itself, smaller);
    case ReduceOp::Max:
      return line.fold(x, -INFINITY, itself, larger);
    case ReduceOp::Product:
      return line.fold(x, 1, itself, [](float a, float b) { return a * b; });
    default:
      return line.sum(x, itself);
  }
}

__global__ void __launch_bounds__(kLineThreads) reduce_kernel(const __grid_constant__ ReduceArguments arguments) {
  await_earlier_kernels();
  const Line line(arguments.lines);
  const float result = reduce_line(arguments.op, line, arguments.x) / arguments.divisor;
  if (line.leads()) scatter(arguments.y, Offsets<1>{line.index()}, Values<1, 1>{{{result}}});
}

struct SoftmaxArguments {
  Lines lines;
  bool logarithm;
  Source x;
  Target y;
};

/// The passes after the first find the line in the L1 cache.
__global__ void __launch_bounds__(kLineThreads) softmax_kernel(const __grid_constant__ SoftmaxArguments arguments) {
  await_earlier_kernels();
  const Line line(arguments.lines);
  const float largest = line.fold(arguments.x, -INFINITY, itself, larger);
  const float sum = line.sum(arguments.x, [=](float x) { return fast_exp(x - largest); });
  const bool logarithm = arguments.logarithm;
  float norm = 1 / sum;
  if (logarithm) {
    // The largest element's power is 1, in which the others' drown if they are small.
    const float others = line.sum(arguments.x, [=](float x) { return x < largest ? fast_exp(x - largest) : 0; });
    norm = sum < 2 ? log1pf(others) : logf(sum);
  }
  line.for_each_batch([&](const Offsets<kLineBatch>& positions) {
    LineBatch batch = gather<1>(arguments.x, line.offsets(positions));
    batch.transform([=](float x) { return logarithm ? x - largest - norm : fast_exp(x - largest) * norm; });
    scatter(arguments.y, line.offsets(positions), batch);
  });
}

}  // namespace

int choose_parts(const AxisSplit& split, int multiprocessors) {
  // A second launch costs about as much as this many loads, one after the other.
  constexpr int kBatchesWorthALaunch = 8;
  constexpr int kBlocksThatFill = 4;
  const Lines lines(split);
  const std::int64_t batches = ceil_div(split.length, lines.team.value() * kLineBatch);
  if (batches <= kBatchesWorthALaunch) return 1;
  return static_cast<int>(std::clamp<std::int64_t>(kBlocksThatFill * multiprocessors / lines.blocks(), 1, batches / 2));
}

cudaError_t reduce(ReduceOp op, const AxisSplit& split, int parts, Source x, float* workspace, Target y,
                   Stream stream) {
  const float divisor = op == ReduceOp::Mean ? static_cast<float>(split.length) : 1;
  if (parts == 1) return launch_lines(reduce_kernel, stream, {Lines(split), op, divisor, x, y});
  const Target partial{workspace};
  const cudaError_t error = launch_lines(reduce_kernel, stream, {Lines(split, parts), op, 1, x, partial});
  if (error != cudaSuccess) return error;
  return launch_lines(reduce_kernel, stream, {Lines({split.outer, parts, split.inner}), op, divisor, partial, y});
}

cudaError_t softmax(const AxisSplit& split, bool logarithm, Source x, Target y, Stream stream) {
  return launch_lines(softmax_kernel, stream, {Lines(split), logarithm, x, y});
}

}  // namespace minirt::kernels::cuda
