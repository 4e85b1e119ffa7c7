// Moves elements, and converts them from any type to any other.
#pragma once

#include <cstddef>

#include "minirt/dtype.hpp"
#include "params/block.h"

namespace minirt::kernels::reference {

/// Elements of 1, 2, 4 or 8 bytes, unchanged.
void copy(const Block& block, std::size_t element_size, const std::byte* x, std::byte* y);

/// As ONNX's Cast. Integers wrap round. A float is truncated and, where Cast leaves the result open, NaN becomes 0
/// and the rest saturates; on the way to an integer of 8 or 16 bits it does so as an int32, which then wraps.
void convert(const Block& block, DType from, const std::byte* x, DType to, std::byte* y);

}  // namespace minirt::kernels::reference
