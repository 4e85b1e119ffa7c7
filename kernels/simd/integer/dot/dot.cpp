// The multiplier for CPUs with a dot product of bytes. This folder alone is compiled for those extensions.
#include "simd/integer/tiles.h"

namespace minirt::kernels::MINIRT_ISA {
namespace {

using integer::as;
using integer::Bytes;

struct DotInstruction {
#ifdef __aarch64__
  static constexpr bool kSignedRows = true;

  MINIRT_INLINE static Bits add(Bits sums, Bytes x, Bytes weights) {
    return as<Bits>(vdotq_s32(as<int32x4_t>(sums), as<int8x16_t>(x), as<int8x16_t>(weights)));
  }
#else
  static constexpr bool kSignedRows = false;

  MINIRT_INLINE static Bits add(Bits sums, Bytes x, Bytes weights) {
    using integer::Register;
#ifdef __AVX512F__
    return as<Bits>(_mm512_dpbusd_epi32(as<Register>(sums), as<Register>(x), as<Register>(weights)));
#else
    return as<Bits>(_mm256_dpbusd_avx_epi32(as<Register>(sums), as<Register>(x), as<Register>(weights)));
#endif
  }
#endif
};

}  // namespace

const PanelMultiplier& dot_multiplier() { return integer::Dots<DotInstruction>::kMultiplier; }

}  // namespace minirt::kernels::MINIRT_ISA
