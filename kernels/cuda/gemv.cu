// The product of a few rows with a matrix, as in a classifier. It is bound by reading the matrix: a warp streams each
// of its columns.
#include "cuda/device/epilogue.cuh"
#include "cuda/device/gemm_tile.cuh"
#include "cuda/gemm.h"

namespace minirt::kernels::cuda {
namespace {

struct GemvArguments {
  Gemm problem;
  ProductTensors tensors;
  int chunks;
};

template <typename T>
__global__ void __launch_bounds__(kBlockThreads) gemv_kernel(const __grid_constant__ GemvArguments arguments) {
  constexpr int kLanes = kChunkLanes<T>;
  constexpr int kAtOnce = 4;
  await_earlier_kernels();
  const Gemm& problem = arguments.problem;
  const int lane = thread_in_block() % kWarpSize;
  const int column = static_cast<int>(blockIdx.x) * (kBlockThreads / kWarpSize) + thread_in_block() / kWarpSize;
  const int row = static_cast<int>(blockIdx.y);
  if (column >= problem.columns) return;
  const T* a = static_cast<const T*>(arguments.tensors.x.data) + problem.window.origin(row).offset;
  const T* b = static_cast<const T*>(arguments.tensors.weights.data) + column * problem.b_column_stride;

  float sum = 0;
  for (int chunk = lane; chunk < arguments.chunks; chunk += kAtOnce * kWarpSize) {
    const auto offsets = strided(indices_below<kAtOnce>(arguments.chunks, chunk, kWarpSize), kLanes, 0);
    const auto inputs = gather<kLanes>(a, offsets);
    const auto weights = gather<kLanes>(b, offsets);
    inputs.each([&](int i, int k) { sum += inputs.at[i][k] * weights.at[i][k]; });
  }
  for (int step = 1; step < kWarpSize; step *= 2) sum += __shfl_xor_sync(kWholeWarp, sum, step);
  if (lane != 0) return;
  finish(problem.output, arguments.tensors, {column, column, column}, Offsets<1>{row}, Values<1, 1>{{{sum}}});
}

}  // namespace

cudaError_t gemv(const Gemm& problem, const ProductTensors& tensors, Stream stream) {
  const dim3 grid(static_cast<unsigned>(ceil_div(problem.columns, kBlockThreads / kWarpSize)), problem.window.pixels);
  const auto kernel = problem.dtype == DType::Float16 ? gemv_kernel<Half> : gemv_kernel<float>;
  return launch_kernel(kernel, grid, kBlockThreads, 0, stream, {problem, tensors, problem.tap_chunks()});
}

}  // namespace minirt::kernels::cuda
