// Matrix products of float64 and int64.
#include "reference/plain_matmul.h"

#include "reference/loops.h"

namespace minirt::kernels::reference {
namespace {

using std::int64_t;

Offsets batch_offsets(const LoopNest& batches, int64_t batch) {
  const int inner = batches.depth - 1;
  Offsets at = row_offsets(batches, batch / batches.extent[inner]);
  for (int operand = 0; operand < 3; ++operand) {
    at[operand] += batch % batches.extent[inner] * batches.stride[operand][inner];
  }
  return at;
}

template <typename T>
void multiply_rows(const PlainMatMul& params, const T* a, const T* b, T* y, int64_t first, int64_t last) {
  for (int64_t row = first; row < last; ++row) {
    const Offsets at = batch_offsets(params.batches, row / params.rows);
    T* sums = y + at[0] + (row % params.rows * params.y.row);
    const T* factors = a + at[1] + (row % params.rows * params.a.row);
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
