// Multiplies one stage of a GEMM's tile: float32 in registers, and float16 on the tensor cores.
#pragma once

#include <cstdint>

#include "cuda/device/gemm_tile.cuh"
#include "cuda/device/threads.cuh"

namespace minirt::kernels::cuda {

/// multiply() adds a stage's products to a thread's sums, and store() puts those in the tile's rows in shared memory.
template <typename T, typename Tile>
struct Multiplier;

/// The threads form a grid of 16 by 8 that repeats over the tile. A warp so reads four rows and eight columns at once,
/// without bank conflicts, and a thread uses each chunk that it reads for a whole line of its sums.
template <typename Tile>
struct Multiplier<float, Tile> {
  static constexpr int kAcross = 8;
  static constexpr int kDown = kGemmThreads / kAcross;
  static constexpr int kRows = Tile::kRows / kDown;
  static constexpr int kColumns = Tile::kColumns / kAcross;
  /// The largest tile has no registers for the operands of a second chunk.
  static constexpr int kChunksAtOnce = kRows * kColumns < 64 ? 2 : 1;

  __device__ static int row(int i) { return static_cast<int>(threadIdx.x / kAcross) + i * kDown; }
  __device__ static int column(int j) { return static_cast<int>(threadIdx.x % kAcross) + j * kAcross; }

  __device__ static void multiply(const Chunk<float>* stage, float* sums) {
#pragma unroll kChunksAtOnce
    for (int chunk = 0; chunk < Tile::kChunks; ++chunk) {
      const Chunk<float>* rows = stage + Tile::slot(row(0), chunk);
      const Chunk<float>* columns = stage + Tile::slot(Tile::kRows + column(0), chunk);
      Chunk<float> a[kRows];
#pragma unroll
      for (int i = 0; i < kRows; ++i) a[i] = rows[i * kDown * Tile::kChunks];
#pragma unroll
      for (int j = 0; j < kColumns; ++j) {
        const Chunk<float> b = columns[j * kAcross * Tile::kChunks];
        Values<kChunkLanes<float>, kRows>::each([&](int k, int i) { sums[j * kRows + i] += a[i].lane[k] * b.lane[k]; });
      }
    }
  }

  __device__ static void store(const float* sums, float* tile) {
    Values<kColumns, kRows>::each(
        [&](int j, int i) { tile[row(i) * Tile::kSumsStride + column(j)] = sums[j * kRows + i]; });
  }
};

/// Each warp has a rectangle of the tile, in pieces of 16 by 16 that take two instructions for each two chunks.
template <typename Tile>
struct Multiplier<Half, Tile> {
  static constexpr int kPiece = 16;
  static constexpr int kSumsPerPiece = kPiece * kPiece / kWarpSize;
  static constexpr int kWarpColumns = kGemmThreads / kWarpSize / Tile::kWarpRows;
  static constexpr int kDown = Tile::kRows / Tile::kWarpRows / kPiece;
  static constexpr int kAcross = Tile::kColumns / kWarpColumns / kPiece;

  __device__ static int lane() { return static_cast<int>(threadIdx.x % kWarpSize); }
  __device__ static int row(int i) {
    return (static_cast<int>(threadIdx.x / kWarpSize / kWarpColumns) * kDown + i) * kPiece;
  }
  __device__ static int column(int j) {
    return (static_cast<int>(threadIdx.x / kWarpSize % kWarpColumns) * kAcross + j) * kPiece;
  }

  __device__ static void multiply(const Chunk<Half>* stage, float* sums) {
    // The row that a lane names to load_matrices(), for the first two chunks of the first piece. They are chosen so
    // that the four matrices arrive in the order in which multiply_matrices() takes its registers.
    const unsigned a_slot = Tile::slot(row(0) + lane() % 16, lane() / 16);
    const unsigned b_slot = Tile::slot(Tile::kRows + column(0) + lane() / 16 * 8 + lane() % 8, lane() / 8 % 2);
#pragma unroll
    for (unsigned chunk = 0; chunk < Tile::kChunks; chunk += 2) {
      std::uint32_t a[kDown][4];
      std::uint32_t b[kAcross][4];
#pragma unroll
      for (int i = 0; i < kDown; ++i) load_matrices(a[i], stage + (a_slot ^ chunk) + i * kPiece * Tile::kChunks);
#pragma unroll
      for (int j = 0; j < kAcross; ++j) load_matrices(b[j], stage + (b_slot ^ chunk) + j * kPiece * Tile::kChunks);
      Values<kDown, kAcross>::each([&](int i, int j) {
        float* piece = sums + (i * kAcross + j) * kSumsPerPiece;
        multiply_matrices(piece, a[i], b[j][0], b[j][1]);
        multiply_matrices(piece + 4, a[i], b[j][2], b[j][3]);
      });
    }
  }

  /// A lane holds two adjacent sums in each quarter of a piece: upper left, lower left, upper right, lower right.
  __device__ static void store(const float* sums, float* tile) {
    Values<kDown * kAcross, 4>::each([&](int piece, int quarter) {
      const int y = row(piece / kAcross) + quarter % 2 * 8 + lane() / 4;
      const int x = column(piece % kAcross) + quarter / 2 * 8 + lane() % 4 * 2;
      const float* pair = sums + piece * kSumsPerPiece + quarter * 2;
      *reinterpret_cast<Pack<float, 2>*>(tile + y * Tile::kSumsStride + x) = {{pair[0], pair[1]}};
    });
  }
};

}  // namespace minirt::kernels::cuda
