// The microkernel for few columns, or for weights that lie column by column: vectors run along the depth.
#include "simd/matrix/microkernel.h"
#include "simd/shuffles.h"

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
MINIRT_INLINE void accumulate(Vec (&sums)[kHeight][kWidth], LongSums<kWidth> (&long_sums)[kHeight],
                              const Element* const* x, int64_t offset, const Element* weight, int64_t column_stride,
                              int64_t count) {
  const auto load_run = [=](const Element* run) {
    return in_register(count == kLanes ? load(run) : load_partial(run, count));
  };
  Vec w[kWidth];
  for (int column = 0; column < kWidth; ++column) w[column] = load_run(weight + (column * column_stride));
  for (int row = 0; row < kHeight; ++row) {
    const Vec elements = load_run(x[row] + offset);
    for (int column = 0; column < kWidth; ++column) add_product(sums[row][column], elements, w[column]);
    long_sums[row].count_term(sums[row]);
  }
}

template <int kHeight, int kWidth>
MINIRT_INLINE void multiply_tile(const Dots& dots, int64_t first_row, const Element* weight, const Target& target) {
  const Rows& rows = dots.rows;
  Vec sums[kHeight][kWidth];
  for (auto& row : sums) {
    for (Vec& sum : row) sum = Vec(0.0F);
  }
  LongSums<kWidth> long_sums[kHeight];
  for (int64_t segment = 0; segment < rows.segments; ++segment, weight += rows.length) {
    const Element* const* x = rows.starts + (segment * rows.count) + first_row;
    int64_t k = 0;
    for (; k + kLanes <= rows.length; k += kLanes) {
      accumulate(sums, long_sums, x, rows.offset + k, weight + k, dots.column_stride, kLanes);
    }
    if (k < rows.length)
      accumulate(sums, long_sums, x, rows.offset + k, weight + k, dots.column_stride, rows.length - k);
  }
  const Vec bias = target.bias_at(0, kWidth);
#pragma GCC unroll 4
  for (int row = 0; row < kHeight; ++row) {
    long_sums[row].finish(sums[row]);
    target.put(first_row + row, 0, multiply_add(lane_sums(sums[row]), Vec(dots.alpha), bias), kWidth);
  }
}

// Takes the columns in strips of kWidth, and what is left over in narrower ones.
template <int kHeight, int kWidth>
void multiply_strips(const Dots& dots, Range rows, const Element* weight, Range columns, const Target& target) {
  for (; columns.size() >= kWidth; columns.begin += kWidth) {
    const Target strip = target.at(0, columns.begin);
    for (int64_t row = rows.begin; row < rows.end; row += kHeight) {
      multiply_tile<kHeight, kWidth>(dots, row, weight + (columns.begin * dots.column_stride), strip);
    }
  }
  if constexpr (kWidth > 1) multiply_strips<kHeight, kWidth / 2>(dots, rows, weight, columns, target);
}

}  // namespace

void multiply_by_columns(const Rows& rows, const Element* weight, int64_t column_stride, int64_t columns, float alpha,
                         const Target& target) {
  const Dots dots{rows, column_stride, alpha};
  const int64_t whole = rows.count / kTileHeight * kTileHeight;
  if (whole > 0) multiply_strips<kTileHeight, kTileWidth>(dots, {0, whole}, weight, {0, columns}, target);
  if (whole < rows.count) multiply_strips<1, 4>(dots, {whole, rows.count}, weight, {0, columns}, target);
}

}  // namespace minirt::kernels::MINIRT_ISA
