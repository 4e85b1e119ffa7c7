// Gaussian elimination with partial pivoting.
#include "reference/determinant.h"

#include <algorithm>
#include <cmath>

namespace minirt::kernels::reference {

double determinant(double* matrix, std::int64_t order) {
  double product = 1;
  double* const end = matrix + (order * order);
  for (std::int64_t column = 0; column < order; ++column) {
    double* const top = matrix + (column * order);
    double* pivot = top;
    for (double* row = top + order; row != end; row += order) {
      if (std::abs(row[column]) > std::abs(pivot[column]) || std::isnan(row[column])) pivot = row;
    }
    if (pivot != top) {
      std::swap_ranges(top, top + order, pivot);
      product = -product;
    }
    product *= top[column];
    if (top[column] == 0) continue;
    for (double* row = top + order; row != end; row += order) {
      const double factor = row[column] / top[column];
      for (std::int64_t i = column + 1; i < order; ++i) row[i] -= factor * top[i];
    }
  }
  return product;
}

}  // namespace minirt::kernels::reference
