// Keeps the compiler from two optimizations that slow unrolled kernels down. Neither function emits an instruction.
#pragma once

#include "simd/vec.h"

namespace minirt::kernels::MINIRT_ISA {

/// An offset or an address that is to be stepped as written. All its values would otherwise be worked out ahead of
/// the loop, and spilled.
template <typename T>
MINIRT_INLINE T opaque(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// A loaded vector that has several uses, each of which would otherwise load it again.
MINIRT_INLINE Vec in_register(Vec x) {
#ifdef __x86_64__
  asm("" : "+v"(x.data));
#endif
  return x;
}

}  // namespace minirt::kernels::MINIRT_ISA
