// The tiled GEMM kernel: its pipeline, the merging of split sums, and its epilogue.
#include "cuda/device/epilogue.cuh"
#include "cuda/device/gemm_loader.cuh"
#include "cuda/device/gemm_multiplier.cuh"
#include "cuda/gemm.h"

namespace minirt::kernels::cuda {
namespace {

struct GemmArguments {
  Gemm problem;
  ProductTensors tensors;
  LoaderParams loader;
  Divisor column_tiles;
  Divisor row_tiles;
  int steps;
  int steps_per_split;
  bool vector_output;
};

/// The tile that a block computes.
struct TilePlace {
  int matrix;
  Offsets<kMatrixOperands> starts;
  int row;
  int column;
};

template <typename Tile>
__device__ TilePlace place_tile(const GemmArguments& arguments) {
  int matrix = static_cast<int>(blockIdx.x);
  const int column = arguments.column_tiles.take(matrix) * Tile::kColumns;
  const int row = arguments.row_tiles.take(matrix) * Tile::kRows;
  return {matrix, arguments.problem.matrices.locate(matrix), row, column};
}

/// While one stage is multiplied, all the others are being loaded.
template <typename T, typename Tile>
__device__ __forceinline__ void accumulate(const GemmArguments& arguments, const TilePlace& place, float* sums) {
  constexpr int kAhead = Tile::kStages - 1;
  const T* a = static_cast<const T*>(arguments.tensors.x.data) + place.starts[kMatrixA];
  const T* b = static_cast<const T*>(arguments.tensors.weights.data) + place.starts[kMatrixB];
  const GemmLoader<T, Tile> loader(arguments.problem, arguments.loader, a, b, place.row, place.column);
  const int first = static_cast<int>(blockIdx.y) * arguments.steps_per_split;
  const int steps = min(arguments.steps_per_split, arguments.steps - first);
  const auto stage = [](unsigned step) {
    return shared_memory<Chunk<T>>() + step % Tile::kStages * Tile::kStageChunks;
  };

  await_earlier_kernels();
#pragma unroll 1
  for (int step = -kAhead; step < steps; ++step) {
    if (step >= 0) {
      await_copies<kAhead - 1>();
      // Everyone's part of this step has arrived, and nobody still reads the stage that is filled next.
      __syncthreads();
    }
    if (step + kAhead < steps) loader.load(first + step + kAhead, stage(step + kAhead));
    commit_copies();
    if (step >= 0) Multiplier<T, Tile>::multiply(stage(step), sums);
  }
}

/// Every block of a tile publishes its sums. The last to arrive adds them all, in a fixed order, and gets true.
template <typename Tile>
__device__ __forceinline__ bool merge_splits(const ProductTensors& tensors, float* sums) {
  constexpr int kVectors = Tile::kSumsPerThread / 4;
  [[maybe_unused]] constexpr int kSplitsInFlight = kVectors <= 2 ? 4 : 1;
  const unsigned splits = gridDim.y;
  float4* tile = reinterpret_cast<float4*>(tensors.partial_sums) + blockIdx.x * splits * kVectors * kGemmThreads;
  const auto partial = [&](unsigned split, int i) {
    return tile + ((split * kVectors + i) * kGemmThreads + threadIdx.x);
  };

#pragma unroll
  for (int i = 0; i < kVectors; ++i) {
    write_global(partial(blockIdx.y, i), {sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]});
  }
  __threadfence();
  __syncthreads();
  // The count wraps to zero with the last arrival, ready for the next launch.
  const bool last = threadIdx.x == 0 && atomicInc(tensors.arrivals + blockIdx.x, splits - 1) == splits - 1;
  if (__syncthreads_or(last ? 1 : 0) == 0) return false;
  __threadfence();

#pragma unroll
  for (int i = 0; i < Tile::kSumsPerThread; ++i) sums[i] = 0;
#pragma unroll kSplitsInFlight
  for (unsigned split = 0; split < splits; ++split) {
#pragma unroll
    for (int i = 0; i < kVectors; ++i) {
      const float4 part = read_coherent(partial(split, i));
      sums[4 * i] += part.x;
      sums[4 * i + 1] += part.y;
      sums[4 * i + 2] += part.z;
      sums[4 * i + 3] += part.w;
    }
  }
  return true;
}

/// The output pixel of a row of one phase of a transposed convolution, or kNowhere.
__device__ int pixel_of_phase(const Gemm& problem, int matrix, int row) {
  int coordinate[kImageAxes];
  int pixel = problem.window.split(row, coordinate);
  bool inside = true;
#pragma unroll
  for (int i = kImageAxes - 1; i >= 0; --i) {
    const PhaseAxis& axis = problem.phases[i];
    coordinate[i] = coordinate[i] * axis.stride.value() + axis.stride.take(matrix) + axis.shift;
    inside &= coordinate[i] >= 0 && coordinate[i] < axis.output;
  }
  if (!inside) return kNowhere;
#pragma unroll
  for (int i = 0; i < kImageAxes; ++i) pixel = pixel * problem.phases[i].output + coordinate[i];
  return pixel;
}

/// Takes the sums from shared memory, so that a warp stores whole rows however they were computed.
template <typename Tile, int kLanes>
__device__ __forceinline__ void finish_tile(const GemmArguments& arguments, const TilePlace& place) {
  constexpr int kAcross = Tile::kColumns / kLanes;
  constexpr int kDown = kGemmThreads / kAcross;
  constexpr int kAtOnce = Tile::kRows / kDown < 4 ? Tile::kRows / kDown : 4;
  const Gemm& problem = arguments.problem;
  const int x = thread_in_block() % kAcross * kLanes;
  const int column = place.column + x;
  if (column >= problem.columns) return;
  const OutputStart start{place.starts[kMatrixBias] + column, place.starts[kMatrixResidual] + column,
                          place.starts[kMatrixY] + column};
  const int height = min(Tile::kRows, problem.window.pixels - place.row);

#pragma unroll 1
  for (int y = thread_in_block() / kAcross; y < height; y += kAtOnce * kDown) {
    Offsets<kAtOnce> rows = indices_below<kAtOnce>(problem.window.pixels, place.row + y, kDown);
    Values<kAtOnce, kLanes> sums;
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      const float* tile_row = shared_memory<float>() + (y + i * kDown) * Tile::kSumsStride;
      const auto pack = *reinterpret_cast<const Pack<float, kLanes>*>(tile_row + x);
      Values<1, kLanes>::each([&](int /*vector*/, int lane) { sums.at[i][lane] = pack.lane[lane]; });
      if (problem.has_phases && rows[i] != kNowhere) rows[i] = pixel_of_phase(problem, place.matrix, rows[i]);
    }
    finish(problem.output, arguments.tensors, start, rows, sums);
  }
}

template <typename T, typename Tile>
__global__ void __launch_bounds__(kGemmThreads, kResidentBlocks)
    gemm_kernel(const __grid_constant__ GemmArguments arguments) {
  const TilePlace place = place_tile<Tile>(arguments);
  float sums[Tile::kSumsPerThread] = {};
  accumulate<T, Tile>(arguments, place, sums);
  if (gridDim.y > 1 && !merge_splits<Tile>(arguments.tensors, sums)) return;

  __syncthreads();
  Multiplier<T, Tile>::store(sums, shared_memory<float>());
  __syncthreads();
  if (arguments.vector_output) {
    finish_tile<Tile, kVector>(arguments, place);
  } else {
    finish_tile<Tile, 1>(arguments, place);
  }
}

LoaderParams loader_params(const Gemm& problem, const ProductTensors& tensors) {
  const int lanes = chunk_elements(problem.dtype);
  return {
      .tap_chunks = Divisor(problem.channels > 0 ? problem.tap_chunks() : 1),
      .chunks = static_cast<int>(problem.chunks()),
      .a_aligned = !problem.folded && allows_vectors(tensors.x, lanes, problem.window.pixel_stride, problem.channels) &&
                   problem.matrices.strides_are_multiples(kMatrixA, lanes),
      .b_aligned = problem.b_depth_stride == 1 &&
                   allows_vectors(tensors.weights, lanes, problem.b_column_stride, problem.b_depth) &&
                   problem.matrices.strides_are_multiples(kMatrixB, lanes),
  };
}

bool has_vector_output(const Gemm& problem, const ProductTensors& tensors) {
  const auto steps_whole = [&](int operand) { return problem.matrices.strides_are_multiples(operand, kVector); };
  return problem.columns % kVector == 0 && finishes_in_vectors(problem.output, tensors) && steps_whole(kMatrixBias) &&
         steps_whole(kMatrixResidual) && steps_whole(kMatrixY);
}

template <int kIndex>
cudaError_t launch_tiles(const Gemm& problem, const ProductTensors& tensors, const LoaderParams& loader,
                         Stream stream) {
  using Shape = Tile<kIndex>;
  const int steps = static_cast<int>(ceil_div(loader.chunks, Shape::kChunks));
  const GemmArguments arguments{
      .problem = problem,
      .tensors = tensors,
      .loader = loader,
      .column_tiles = Divisor(ceil_div(problem.columns, Shape::kColumns)),
      .row_tiles = Divisor(ceil_div(problem.window.pixels, Shape::kRows)),
      .steps = steps,
      .steps_per_split = static_cast<int>(ceil_div(steps, problem.tiling.splits)),
      .vector_output = has_vector_output(problem, tensors),
  };
  const dim3 grid(static_cast<unsigned>(problem.tile_count(kTiles[kIndex])), problem.tiling.splits);
  const auto kernel = problem.dtype == DType::Float16 ? gemm_kernel<Half, Shape> : gemm_kernel<float, Shape>;
  return launch_kernel(kernel, grid, kGemmThreads, Shape::kSharedBytes, stream, arguments);
}

}  // namespace

cudaError_t gemm(const Gemm& problem, const ProductTensors& tensors, Stream stream) {
  const LoaderParams loader = loader_params(problem, tensors);
  if (problem.tiling.matrix_vector && loader.a_aligned && loader.b_aligned) return gemv(problem, tensors, stream);
  constexpr decltype(&launch_tiles<0>) kLaunchers[kTileCount] = {launch_tiles<0>, launch_tiles<1>, launch_tiles<2>,
                                                                 launch_tiles<3>};
  return kLaunchers[problem.tiling.tile](problem, tensors, loader, stream);
}

}  // namespace minirt::kernels::cuda
