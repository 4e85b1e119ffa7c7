// The two 16-bit floating-point formats, for storage: convert to float to compute.
#pragma once

#include <cstdint>
#include <cstring>

namespace minirt {
namespace detail {

template <typename To, typename From>
To reinterpret_bits(From from) noexcept {
  static_assert(sizeof(To) == sizeof(From));
  To to{};
  std::memcpy(&to, &from, sizeof to);
  return to;
}

}  // namespace detail

/// IEEE 754 binary16. Conversion from float rounds to nearest, ties to even.
struct Float16 {
  std::uint16_t bits = 0;

  Float16() = default;

  explicit Float16(float value) noexcept {
    const auto all = detail::reinterpret_bits<std::uint32_t>(value);
    const std::uint32_t magnitude = all & 0x7fffffffU;
    std::uint32_t half = 0;
    if (magnitude > 0x7f800000U) {
      half = 0x7e00U;  // NaN
    } else if (magnitude >= 0x477ff000U) {
      half = 0x7c00U;  // 65520 and above round to infinity
    } else if (magnitude < 0x38800000U) {
      // Subnormal. Floats next to 0.5 are 2^-24 apart, as subnormal halves are, so the sum does the rounding.
      half = detail::reinterpret_bits<std::uint32_t>(detail::reinterpret_bits<float>(magnitude) + 0.5F) - 0x3f000000U;
    } else {
      half = (magnitude - 0x38000000U + 0xfffU + ((magnitude >> 13U) & 1U)) >> 13U;
    }
    bits = static_cast<std::uint16_t>(half | ((all >> 16U) & 0x8000U));
  }

  explicit operator float() const noexcept {
    const std::uint32_t magnitude = bits & 0x7fffU;
    const std::uint32_t exponent_shift = magnitude >= 0x7c00U ? 0x70000000U : 0x38000000U;
    const float value = magnitude < 0x400U ? static_cast<float>(magnitude) * 0x1p-24F
                                           : detail::reinterpret_bits<float>((magnitude << 13U) + exponent_shift);
    return detail::reinterpret_bits<float>(detail::reinterpret_bits<std::uint32_t>(value) | ((bits & 0x8000U) << 16U));
  }
};

/// The upper half of a float. Conversion from float rounds to nearest, ties to even.
struct BFloat16 {
  std::uint16_t bits = 0;

  BFloat16() = default;

  explicit BFloat16(float value) noexcept {
    const auto all = detail::reinterpret_bits<std::uint32_t>(value);
    const bool is_nan = (all & 0x7fffffffU) > 0x7f800000U;
    bits = static_cast<std::uint16_t>((is_nan ? all | 0x400000U : all + 0x7fffU + ((all >> 16U) & 1U)) >> 16U);
  }

  explicit operator float() const noexcept { return detail::reinterpret_bits<float>(std::uint32_t{bits} << 16U); }
};

}  // namespace minirt
