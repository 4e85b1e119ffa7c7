// Small codes as a stream of bits, least significant first.
#pragma once

#include <cstdint>
#include <span>

namespace minirt::kernels::reference {

/// Each run of `group_size` codes is the digits of one number in base `radix`, which takes `group_bits`, at most 63.
struct CodePacking {
  std::uint64_t radix = 2;
  std::int64_t group_size = 1;
  int group_bits = 1;
};

/// Writes all of `bytes`, which has room for every group. False if a code is not below the radix.
bool pack_codes(const CodePacking& packing, std::span<const std::uint8_t> codes, std::span<std::uint8_t> bytes);

/// False if a group's number has too many digits.
bool unpack_codes(const CodePacking& packing, const std::uint8_t* bytes, std::span<std::uint8_t> codes);

}  // namespace minirt::kernels::reference
