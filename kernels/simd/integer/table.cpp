// The table of this instruction set's integer kernels.
#include "simd/integer/functions.h"

namespace minirt::kernels::MINIRT_ISA {

/// Without its name.
IntegerKernels integer_kernels() {
  return {nullptr,
          &integer::kBasicMultiplier,
          integer::plan_product,
          integer::quantize,
          integer::dequantize,
          integer::look_up,
          integer::arithmetic,
          integer::resample,
          integer::interleave_three};
}

}  // namespace minirt::kernels::MINIRT_ISA
