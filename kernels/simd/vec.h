// The float vector of the instruction set that a file is compiled for, and the few operations on it that xsimd
// lacks, or defines differently from one release to the next.
//
// All of it lies in that instruction set's namespace. Code in this folder calls no other inline function or template,
// not even std::min, because the linker would keep one copy of it for all instruction sets.
#pragma once

#include <cstdint>
#include <xsimd/xsimd.hpp>

#ifdef __aarch64__
// xsimd only estimates quotients and roots, as it must on 32-bit Arm. These are the exact instructions.
namespace xsimd::kernel {
using NeonFloats = batch<float, neon64>;
template <>
inline NeonFloats div<neon64>(const NeonFloats& lhs, const NeonFloats& rhs, requires_arch<neon>) noexcept {
  return vdivq_f32(lhs, rhs);
}
template <>
inline NeonFloats sqrt<neon64>(const NeonFloats& arg, requires_arch<neon>) noexcept {
  return vsqrtq_f32(arg);
}
}  // namespace xsimd::kernel
#endif

namespace minirt::kernels::MINIRT_ISA {

using std::int64_t;

#if defined(__AVX512F__)
using Arch = xsimd::avx512f;
inline constexpr int kRegisters = 32;
#elif defined(__AVX2__)
using Arch = xsimd::fma3<xsimd::avx2>;
inline constexpr int kRegisters = 16;
#elif defined(__aarch64__)
using Arch = xsimd::neon64;
inline constexpr int kRegisters = 32;
#else
using Arch = xsimd::sse2;
inline constexpr int kRegisters = 16;
#endif

using Vec = xsimd::batch<float, Arch>;
inline constexpr int kLanes = static_cast<int>(Vec::size);

/// The compiler's own vectors of the same width, for bit patterns and shuffles.
using Floats = float __attribute__((vector_size(sizeof(Vec))));
using Ints = std::int32_t __attribute__((vector_size(sizeof(Vec))));
using Bits = std::uint32_t __attribute__((vector_size(sizeof(Vec))));

#define MINIRT_INLINE [[gnu::always_inline]] inline

MINIRT_INLINE constexpr int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
MINIRT_INLINE constexpr int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

MINIRT_INLINE Floats to_floats(Vec x) { return __builtin_bit_cast(Floats, x.data); }
MINIRT_INLINE Vec from_floats(Floats x) { return __builtin_bit_cast(Vec::register_type, x); }
MINIRT_INLINE Bits to_bits(Vec x) { return __builtin_bit_cast(Bits, x.data); }
MINIRT_INLINE Vec from_bits(Bits x) { return __builtin_bit_cast(Vec::register_type, x); }

/// Neither needs alignment.
MINIRT_INLINE Vec load(const float* source) { return Vec::load_unaligned(source); }
MINIRT_INLINE void store(float* target, Vec x) { x.store_unaligned(target); }

/// The first `count` lanes, for 0 <= count <= kLanes; the others are 0. No memory beyond them is touched.
MINIRT_INLINE Vec load_partial(const float* source, int64_t count) {
#if defined(__AVX512F__)
  return _mm512_maskz_loadu_ps(static_cast<__mmask16>((1U << count) - 1), source);
#elif defined(__AVX2__)
  // A mask that is loaded, not computed, ties up no register with a constant.
  if (__builtin_constant_p(count) && count == kLanes) return load(source);
  static constexpr std::int32_t kMasks[2 * kLanes] = {-1, -1, -1, -1, -1, -1, -1, -1};
  return _mm256_maskload_ps(source, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(kMasks + kLanes - count)));
#else
  if (count >= 3) return count == 3 ? from_floats(Floats{source[0], source[1], source[2], 0}) : load(source);
  if (count == 2) return from_floats(Floats{source[0], source[1], 0, 0});
  return from_floats(Floats{count == 1 ? source[0] : 0, 0, 0, 0});
#endif
}

MINIRT_INLINE void store_partial(float* target, Vec x, int64_t count) {
#if defined(__AVX512F__)
  _mm512_mask_storeu_ps(target, static_cast<__mmask16>((1U << count) - 1), x);
#else
  if (count == kLanes) {
    store(target, x);
    return;
  }
#if defined(__AVX2__)
  // AVX2's masked store takes dozens of cycles on AMD's cores.
  __m128 rest = _mm256_castps256_ps128(x);
  if ((count & 4) != 0) {
    _mm_storeu_ps(target, rest);
    rest = _mm256_extractf128_ps(x, 1);
    target += 4;
  }
#else
  const Floats rest = to_floats(x);
#endif
  if ((count & 2) != 0) {
    __builtin_memcpy(target, &rest, 2 * sizeof(float));
    if ((count & 1) != 0) target[2] = rest[2];
  } else if ((count & 1) != 0) {
    target[0] = rest[0];
  }
#endif
}

/// a * b + c, rounded once on every instruction set but SSE2.
MINIRT_INLINE Vec multiply_add(Vec a, Vec b, Vec c) {
#if defined(__AVX512F__)
  return _mm512_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f32(c, a, b);
#else
  return xsimd::fma(a, b, c);
#endif
}

// max(x, low) and min(x, high) in one instruction. NaN in `x` stays NaN; what NaN in the bound gives is open.
#if defined(__AVX512F__)
MINIRT_INLINE Vec at_least(Vec x, Vec low) { return _mm512_max_ps(low, x); }
MINIRT_INLINE Vec at_most(Vec x, Vec high) { return _mm512_min_ps(high, x); }
#elif defined(__AVX2__)
MINIRT_INLINE Vec at_least(Vec x, Vec low) { return _mm256_max_ps(low, x); }
MINIRT_INLINE Vec at_most(Vec x, Vec high) { return _mm256_min_ps(high, x); }
#elif defined(__aarch64__)
MINIRT_INLINE Vec at_least(Vec x, Vec low) { return vmaxq_f32(x, low); }
MINIRT_INLINE Vec at_most(Vec x, Vec high) { return vminq_f32(x, high); }
#else
MINIRT_INLINE Vec at_least(Vec x, Vec low) { return _mm_max_ps(low, x); }
MINIRT_INLINE Vec at_most(Vec x, Vec high) { return _mm_min_ps(high, x); }
#endif

MINIRT_INLINE Vec clamp(Vec x, Vec low, Vec high) { return at_most(at_least(x, low), high); }

}  // namespace minirt::kernels::MINIRT_ISA
