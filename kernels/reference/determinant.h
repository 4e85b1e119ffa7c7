// The determinant of a square matrix.
#pragma once

#include <cstdint>

namespace minirt::kernels::reference {

/// Overwrites the dense `matrix`.
double determinant(double* matrix, std::int64_t order);

}  // namespace minirt::kernels::reference
