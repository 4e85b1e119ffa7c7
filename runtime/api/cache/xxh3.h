// xxHash's XXH3, which picks its vectors as it is compiled. Both functions give the same bits.
#pragma once

#include <cstddef>
#include <cstdint>

namespace minirt::runtime {

struct Hash128 {
  std::uint64_t low;
  std::uint64_t high;
};

Hash128 xxh3(const void* data, std::size_t size);
/// On x86-64 only.
Hash128 xxh3_with_avx2(const void* data, std::size_t size);

}  // namespace minirt::runtime
