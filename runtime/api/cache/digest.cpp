#include "api/cache/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <memory>

namespace minirt::runtime {

Digest digest_of(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

Digest digest_of(std::uint64_t size, ReadBytes read) {
  // It stays in the processor's cache between the reading and the hashing.
  struct alignas(64) Piece {
    std::array<std::byte, std::size_t{64} << 10U> bytes;
  };
  const auto piece = std::make_unique_for_overwrite<Piece>();
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  for (std::uint64_t offset = 0; offset < size; offset += sizeof(Piece)) {
    const std::span<std::byte> part(piece->bytes.data(), std::min<std::uint64_t>(sizeof(Piece), size - offset));
    read(offset, part);
    XXH3_128bits_update(&state, part.data(), part.size());
  }
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return {hash.low64, hash.high64};
}

}  // namespace minirt::runtime
