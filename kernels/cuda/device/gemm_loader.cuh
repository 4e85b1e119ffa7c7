// Fills the stages of a GEMM's pipeline from global memory.
#pragma once

#include "cuda/device/gemm_tile.cuh"
#include "cuda/device/threads.cuh"
#include "cuda/gemm.h"

namespace minirt::kernels::cuda {

/// What the launcher works out for the loader.
struct LoaderParams {
  Divisor tap_chunks;
  int chunks;
  /// Whether every chunk starts on a multiple of 16 bytes and is contiguous and whole.
  bool a_aligned;
  bool b_aligned;
};

/// Each thread loads the same chunk of a few rows and a few columns. Past the edge of the output it repeats the last
/// row or column, whose sums nobody reads.
template <typename T, typename Tile>
class GemmLoader {
 public:
  __device__ GemmLoader(const Gemm& problem, const LoaderParams& params, const T* a, const T* b, int first_row,
                        int first_column)
      : problem_(problem), params_(params), a_(a), b_(b) {
#pragma unroll
    for (int i = 0; i < kOwnRows; ++i) {
      origins_[i] = problem.window.origin(min(first_row + line(i), problem.window.pixels - 1));
      keep_in_register(origins_[i].offset);
      for (int& coordinate : origins_[i].coordinate) keep_in_register(coordinate);
    }
#pragma unroll
    for (int i = 0; i < kOwnColumns; ++i) {
      columns_[i] = min(first_column + line(i), problem.columns - 1) * problem.b_column_stride;
      keep_in_register(columns_[i]);
    }
  }

  /// Starts to load one step along k. Aligned chunks are copied while the block computes, and others are gathered.
  __device__ void load(int step, Chunk<T>* stage) const {
    const int chunk = step * Tile::kChunks + own_chunk();
    Chunk<T>* rows = stage + Tile::slot(line(0), own_chunk());
    Chunk<T>* columns = rows + Tile::kRows * Tile::kChunks;
    int tap = chunk;
    const int channel = params_.tap_chunks.take(tap) * kLanes;
    Place way = problem_.window.tap(tap);
    // The last step may reach beyond the last tap, which is then as if far outside the image.
    const bool exists = chunk < params_.chunks;
    if (!exists) way.coordinate[0] = -static_cast<int>(kMaxElements);

    params_.b_aligned ? copy_columns(chunk * kLanes, exists, columns) : gather_columns(chunk * kLanes, columns);
    params_.a_aligned ? copy_rows(way, channel, rows) : gather_rows(way, channel, rows);
  }

 private:
  static constexpr int kLanes = kChunkLanes<T>;
  static constexpr int kLinesAtOnce = kGemmThreads / Tile::kChunks;
  static constexpr int kOwnRows = Tile::kRows / kLinesAtOnce;
  static constexpr int kOwnColumns = Tile::kColumns / kLinesAtOnce;

  __device__ static int own_chunk() { return static_cast<int>(threadIdx.x % Tile::kChunks); }
  __device__ static int line(int i) { return static_cast<int>(threadIdx.x / Tile::kChunks) + i * kLinesAtOnce; }

  __device__ void copy_rows(const Place& way, int channel, Chunk<T>* to) const {
    const T* from = a_ + (way.offset + channel);
#pragma unroll
    for (int i = 0; i < kOwnRows; ++i) {
      copy_async(to + i * kGemmThreads, from + origins_[i].offset, problem_.window.covers(origins_[i], way));
    }
  }

  __device__ void copy_columns(int k, bool exists, Chunk<T>* to) const {
#pragma unroll
    for (int i = 0; i < kOwnColumns; ++i) copy_async(to + i * kGemmThreads, b_ + k + columns_[i], exists);
  }

  /// A chunk in global memory, of which the elements [first, last) exist and the rest read as zero.
  struct Run {
    int offset;
    int first;
    int last;
  };

  __device__ void gather_rows(const Place& way, int channel, Chunk<T>* to) const {
    const DeviceWindow& window = problem_.window;
    const int count = problem_.channels - channel;
    Run runs[kOwnRows];
#pragma unroll
    for (int i = 0; i < kOwnRows; ++i) {
      const Place& origin = origins_[i];
      runs[i] = {origin.offset + way.offset + channel, 0, window.covers(origin, way) ? count : 0};
      if (problem_.folded) {
        // The chunk spans several pixels, and either side of the image may cut through it.
        const int position = origin.coordinate[2] + channel;
        runs[i].first = -position;
        runs[i].last = window.covers(origin, way, 2) ? min(count, window.axes[2].input - position) : 0;
      }
    }
    gather_runs(a_, runs, 1, to);
  }

  __device__ void gather_columns(int k, Chunk<T>* to) const {
    const int offset = min(k, problem_.b_depth) * problem_.b_depth_stride;
    Run runs[kOwnColumns];
#pragma unroll
    for (int i = 0; i < kOwnColumns; ++i) runs[i] = {columns_[i] + offset, 0, problem_.b_depth - k};
    gather_runs(b_, runs, problem_.b_depth_stride, to);
  }

  template <int kCount>
  __device__ static void gather_runs(const T* data, const Run (&runs)[kCount], int stride, Chunk<T>* to) {
    Chunk<T> chunks[kCount];
    Values<kCount, kLanes>::each([&](int i, int lane) {
      const bool exists = lane >= runs[i].first && lane < runs[i].last;
      chunks[i].lane[lane] = exists ? read_global(data + (runs[i].offset + lane * stride)) : T{};
    });
#pragma unroll
    for (int i = 0; i < kCount; ++i) to[i * kGemmThreads] = chunks[i];
  }

  const Gemm& problem_;
  const LoaderParams& params_;
  const T* a_;
  const T* b_;
  Place origins_[kOwnRows];
  int columns_[kOwnColumns];
};

}  // namespace minirt::kernels::cuda
