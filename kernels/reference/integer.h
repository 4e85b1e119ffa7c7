// The kernels for 8-bit tensors, one element after another.
#pragma once

#include "params/integer_kernels.h"

namespace minirt::kernels::reference {

const IntegerKernels& integer_kernels();

std::uint8_t to_byte(float number, const ByteTarget& target);

}  // namespace minirt::kernels::reference
