// Loads kLanes narrow elements as floats. That is exact, even while denormals are flushed.
#pragma once

#include "simd/vec.h"

namespace minirt::kernels::MINIRT_ISA {

/// kLanes unsigned integers of that many bytes, one to a lane.
template <int kBytes>
MINIRT_INLINE Bits load_unsigned(const std::uint8_t* source) {
#if defined(__AVX512F__)
  return __builtin_bit_cast(
      Bits, kBytes == 1 ? _mm512_cvtepu8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(source)))
                        : _mm512_cvtepu16_epi32(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(source))));
#elif defined(__AVX2__)
  const auto* lanes = reinterpret_cast<const __m128i*>(source);
  return __builtin_bit_cast(
      Bits, kBytes == 1 ? _mm256_cvtepu8_epi32(_mm_loadl_epi64(lanes)) : _mm256_cvtepu16_epi32(_mm_loadu_si128(lanes)));
#else
  std::uint64_t lanes = 0;
  __builtin_memcpy(&lanes, source, kBytes * kLanes);
#ifdef __aarch64__
  return __builtin_bit_cast(Bits,
                            vmovl_u16(kBytes == 1 ? vget_low_u16(vmovl_u8(vcreate_u8(lanes))) : vcreate_u16(lanes)));
#else
  const __m128i zero = _mm_setzero_si128();
  const __m128i low = _mm_cvtsi64_si128(static_cast<int64_t>(lanes));
  return __builtin_bit_cast(Bits, _mm_unpacklo_epi16(kBytes == 1 ? _mm_unpacklo_epi8(low, zero) : low, zero));
#endif
#endif
}

/// For numbers below 2^24.
MINIRT_INLINE Vec whole_numbers(Bits x) {
  return from_floats(__builtin_convertvector(__builtin_bit_cast(Ints, x), Floats));
}

MINIRT_INLINE Vec load_bfloat16(const std::uint8_t* source) { return from_bits(load_unsigned<2>(source) << 16); }

MINIRT_INLINE Vec load_float16(const std::uint8_t* source) {
#if defined(__AVX512F__)
  return _mm512_cvtph_ps(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(source)));
#elif defined(__AVX2__)
  // F16C, which the dispatcher requires along with AVX2.
  __m256 wide;
  asm("vcvtph2ps %1, %0" : "=x"(wide) : "x"(_mm_loadu_si128(reinterpret_cast<const __m128i*>(source))));
  return wide;
#elif defined(__aarch64__)
  return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(source)));
#else
  constexpr std::uint32_t kRebias = (127 - 15) << 23;
  const Bits half = load_unsigned<2>(source);
  const Bits magnitude = half & 0x7FFF;
  const auto order = __builtin_bit_cast(Ints, magnitude);
  // Infinity and NaN move on to the last exponent.
  const Bits normal = (magnitude << 13) + kRebias + (__builtin_bit_cast(Bits, order > 0x7BFF) & kRebias);
  const Vec size = select(order > 0x03FF, from_bits(normal), whole_numbers(magnitude) * Vec(0x1p-24F));
  return from_bits(to_bits(size) | ((half ^ magnitude) << 16));
#endif
}

/// Rounds, with ties to even, until so many low bits are 0.
MINIRT_INLINE Vec drop_bits(Vec x, int count) {
  const std::uint32_t dropped = (1U << count) - 1;
  return from_bits((to_bits(x) + (dropped / 2) + ((to_bits(x) >> count) & 1)) & ~dropped);
}

}  // namespace minirt::kernels::MINIRT_ISA
