// Convolution in exact integer arithmetic.
#pragma once

#include <cstdint>

#include "params/window.h"

namespace minirt::kernels::reference {

/// Computes the output pixels [first, last) without an epilogue. The weights are [output][taps][input / groups], and
/// `patch` has room for taps * input elements. Sums wrap round.
void int16_conv(const ConvParams& params, const std::int16_t* x, const std::int16_t* weight, std::int32_t* y,
                std::int16_t* patch, std::int64_t first, std::int64_t last);

}  // namespace minirt::kernels::reference
