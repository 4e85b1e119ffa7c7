#include "reference/code_packing.h"

#include <algorithm>

namespace minirt::kernels::reference {
namespace {

/// Calls `visit(byte, its first bit, the number's first bit, a mask of as many bits as lie there)` for each byte that
/// holds a part of the group's number.
template <typename Visit>
void for_each_piece(const CodePacking& packing, std::int64_t group, const Visit& visit) {
  for (int done = 0; done < packing.group_bits;) {
    const std::int64_t position = (group * packing.group_bits) + done;
    const auto shift = static_cast<int>(position % 8);
    const int count = std::min(8 - shift, packing.group_bits - done);
    visit(position / 8, shift, done, (std::uint64_t{1} << count) - 1);
    done += count;
  }
}

}  // namespace

bool pack_codes(const CodePacking& packing, std::span<const std::uint8_t> codes, std::span<std::uint8_t> bytes) {
  std::ranges::fill(bytes, 0);
  for (std::int64_t group = 0, first = 0; first < std::ssize(codes); ++group, first += packing.group_size) {
    std::uint64_t number = 0;
    for (std::int64_t i = std::min(first + packing.group_size, std::ssize(codes)) - 1; i >= first; --i) {
      if (codes[i] >= packing.radix) return false;
      number = (number * packing.radix) + codes[i];
    }
    for_each_piece(packing, group, [&](std::int64_t byte, int shift, int done, std::uint64_t mask) {
      bytes[byte] |= static_cast<std::uint8_t>(((number >> done) & mask) << shift);
    });
  }
  return true;
}

bool unpack_codes(const CodePacking& packing, const std::uint8_t* bytes, std::span<std::uint8_t> codes) {
  for (std::int64_t group = 0, first = 0; first < std::ssize(codes); ++group, first += packing.group_size) {
    std::uint64_t number = 0;
    for_each_piece(packing, group, [&](std::int64_t byte, int shift, int done, std::uint64_t mask) {
      number |= ((bytes[byte] >> shift) & mask) << done;
    });
    for (std::int64_t i = first; i < first + packing.group_size; ++i, number /= packing.radix) {
      if (i < std::ssize(codes)) codes[i] = static_cast<std::uint8_t>(number % packing.radix);
    }
    if (number != 0) return false;
  }
  return true;
}

}  // namespace minirt::kernels::reference
