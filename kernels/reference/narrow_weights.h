// Turns weights of 16 or 8 bits into the floats that they stand for.
#pragma once

#include <cstdint>

#include "params/product.h"

namespace minirt::kernels::reference {

/// For `count` elements without gaps, of which number i belongs to column i / column_stride % columns.
void widen_weights(const WeightCoding& coding, const void* codes, std::int64_t count, std::int64_t column_stride,
                   std::int64_t columns, float* weights);

}  // namespace minirt::kernels::reference
