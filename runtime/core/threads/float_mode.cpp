#include "core/threads/float_mode.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace minirt::runtime {

#if defined(__x86_64__)

constexpr FloatMode kFlushBits = 0x8040;  // MXCSR: flush to zero, denormals are zero

FloatMode float_mode() { return _mm_getcsr(); }

void set_float_mode(FloatMode mode) { _mm_setcsr(static_cast<unsigned>(mode)); }

#elif defined(__aarch64__)

constexpr FloatMode kFlushBits = FloatMode{1} << 24U;  // FPCR.FZ

FloatMode float_mode() {
  FloatMode mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

void set_float_mode(FloatMode mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }

#else
#error "minirt runs on x86-64 and aarch64"
#endif

FloatMode with_denormals_flushed(FloatMode mode, bool flushed) {
  return flushed ? mode | kFlushBits : mode & ~kFlushBits;
}

}  // namespace minirt::runtime
