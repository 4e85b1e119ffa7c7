// Matrix products in the types that the SIMD kernels lack.
#pragma once

#include <cstdint>

#include "params/loop_nest.h"

namespace minirt::kernels::reference {

struct MatrixStrides {
  std::int64_t row = 0;
  std::int64_t column = 0;
};

/// y[rows, columns] = a[rows, depth] b[depth, columns], for each element of `batches`, whose operands are y, a and b.
struct PlainMatMul {
  LoopNest batches;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  MatrixStrides y;
  MatrixStrides a;
  MatrixStrides b;
};

/// Computes the rows [first, last), counted through all batches. Integers wrap round.
void plain_matmul(const PlainMatMul& params, const double* a, const double* b, double* y, std::int64_t first,
                  std::int64_t last);
void plain_matmul(const PlainMatMul& params, const std::int64_t* a, const std::int64_t* b, std::int64_t* y,
                  std::int64_t first, std::int64_t last);

}  // namespace minirt::kernels::reference
