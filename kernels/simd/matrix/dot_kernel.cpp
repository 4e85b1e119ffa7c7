// The microkernel for few columns, or for weights that lie column by column: vectors run along the depth.
#include "simd/matrix/microkernel.h"
#include "simd/matrix/shuffles.h"

namespace minirt::kernels::MINIRT_ISA {
namespace {

constexpr int kTileHeight = 4;
constexpr int kTileWidth = kRegisters / 8;

struct Dots {
  const Rows& rows;
  int64_t column_stride;
  float alpha;
};

template <int kHeight, int kWidth>
MINIRT_INLINE void accumulate(Vec (&sums)[kHeight][kWidth], const float* const* x, int64_t offset, const float* weight,
                              int64_t column_stride, int64_t count) {
  const auto load_run = [=](const float* run) { return count == kLanes ? load(run) : load_partial(run, count); };
  Vec w[kWidth];
  for (int column = 0; column < kWidth; ++column) w[column] = load_run(weight + (column * column_stride));
  for (int row = 0; row < kHeight; ++row) {
    const Vec elements = load_run(x[row] + offset);
    for (int column = 0; column < kWidth; ++column) {
      sums[row][column] = multiply_add(elements, w[column], sums[row][column]);
    }
  }
}

template <int kHeight, int kWidth>
MINIRT_INLINE void multiply_tile(const Dots& dots, int64_t first_row, const float* weight, const Target& target) {
  const Rows& rows = dots.rows;
  Vec sums[kHeight][kWidth];
  for (auto& row : sums) {
    for (Vec& sum : row) sum = Vec(0.0F);
  }
  for (int64_t segment = 0; segment < rows.segments; ++segment, weight += rows.length) {
    const float* const* x = rows.starts + (segment * rows.count) + first_row;
    int64_t k = 0;
    for (; k + kLanes <= rows.length; k += kLanes) {
      accumulate(sums, x, rows.offset + k, weight + k, dots.column_stride, kLanes);
    }
    if (k < rows.length) accumulate(sums, x, rows.offset + k, weight + k, dots.column_stride, rows.length - k);
  }
  const Vec bias = target.bias_at(0, kWidth);
#pragma GCC unroll 4
  for (int row = 0; row < kHeight; ++row) {
    target.put(first_row + row, 0, multiply_add(lane_sums(sums[row]), Vec(dots.alpha), bias), kWidth);
  }
}

// Computes the columns from `column` on in strips of kWidth, and returns the first that is left over.
template <int kHeight, int kWidth>
int64_t multiply_strips(const Dots& dots, Range rows, const float* weight, Range columns, const Target& target) {
  for (; columns.size() >= kWidth; columns.begin += kWidth) {
    const Target strip = target.at(0, columns.begin);
    for (int64_t row = rows.begin; row < rows.end; row += kHeight) {
      multiply_tile<kHeight, kWidth>(dots, row, weight + (columns.begin * dots.column_stride), strip);
    }
  }
  return columns.begin;
}

template <int kHeight, int kWidth>
void multiply_rows(const Dots& dots, Range rows, const float* weight, int64_t columns, const Target& target) {
  if (rows.size() == 0) return;
  const int64_t done = multiply_strips<kHeight, kWidth>(dots, rows, weight, {0, columns}, target);
  multiply_strips<kHeight, 1>(dots, rows, weight, {done, columns}, target);
}

}  // namespace

void multiply_by_columns(const Rows& rows, const float* weight, int64_t column_stride, int64_t columns, float alpha,
                         const Target& target) {
  const Dots dots{rows, column_stride, alpha};
  const int64_t whole = rows.count / kTileHeight * kTileHeight;
  multiply_rows<kTileHeight, kTileWidth>(dots, {0, whole}, weight, columns, target);
  multiply_rows<1, 4>(dots, {whole, rows.count}, weight, columns, target);
}

}  // namespace minirt::kernels::MINIRT_ISA
