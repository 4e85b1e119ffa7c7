// Matrix products of float64 and of integers.
#include "reference/plain_matmul.h"

#include "reference/loops.h"

namespace minirt::kernels::reference {
namespace {

using std::int64_t;

/// Where a row of y and of a starts, and the matrix of b that goes with them.
Offsets offsets_of_row(const PlainMatMul& params, int64_t row) {
  const LoopNest& batches = params.batches;
  const int inner = batches.depth - 1;
  const int64_t batch = row / params.rows;
  Offsets at = row_offsets(batches, batch / batches.extent[inner]);
  for (int operand = 0; operand < 3; ++operand) {
    at[operand] += batch % batches.extent[inner] * batches.stride[operand][inner];
  }
  return {at[0] + (row % params.rows * params.y.row), at[1] + (row % params.rows * params.a.row), at[2]};
}

template <typename T>
void multiply_rows(const PlainMatMul& params, const T* a, const T* b, T* y, int64_t first, int64_t last) {
  for (int64_t row = first; row < last; ++row) {
    const Offsets at = offsets_of_row(params, row);
    T* sums = y + at[0];
    const T* factors = a + at[1];
    for (int64_t n = 0; n < params.columns; ++n) sums[n * params.y.column] = 0;
    for (int64_t k = 0; k < params.depth; ++k) {
      const T factor = factors[k * params.a.column];
      const T* b_row = b + at[2] + (k * params.b.row);
      for (int64_t n = 0; n < params.columns; ++n) sums[n * params.y.column] += factor * b_row[n * params.b.column];
    }
  }
}

}  // namespace

void plain_matmul(const PlainMatMul& params, const double* a, const double* b, double* y, int64_t first, int64_t last) {
  multiply_rows(params, a, b, y, first, last);
}

void plain_matmul(const PlainMatMul& params, const int64_t* a, const int64_t* b, int64_t* y, int64_t first,
                  int64_t last) {
  multiply_rows(params, reinterpret_cast<const std::uint64_t*>(a), reinterpret_cast<const std::uint64_t*>(b),
                reinterpret_cast<std::uint64_t*>(y), first, last);
}

}  // namespace minirt::kernels::reference
