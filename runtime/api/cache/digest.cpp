#include "api/cache/digest.h"

#include <algorithm>
#include <memory>

#include "api/cache/xxh3.h"

namespace minirt::runtime {
namespace {

/// It stays in the processor's cache between the reading and the hashing.
struct alignas(64) Piece {
  std::array<std::byte, std::size_t{64} << 10U> bytes;
};

/// Of the pieces so far and one more.
Digest extended(const Digest& so_far, std::span<const std::byte> piece) {
#ifdef __x86_64__
  const auto hash = __builtin_cpu_supports("avx2") ? xxh3_with_avx2 : xxh3;
#else
  const auto hash = xxh3;
#endif
  const Hash128 own = hash(piece.data(), piece.size());
  const std::array both{so_far[0], so_far[1], own.low, own.high};
  const Hash128 joined = hash(both.data(), sizeof both);
  return {joined.low, joined.high};
}

}  // namespace

Digest digest_of(std::span<const std::byte> bytes) {
  Digest digest{};
  for (std::size_t offset = 0; offset < bytes.size(); offset += sizeof(Piece)) {
    digest = extended(digest, bytes.subspan(offset, std::min(sizeof(Piece), bytes.size() - offset)));
  }
  return digest;
}

Digest digest_of(std::uint64_t size, ReadBytes read) {
  const auto piece = std::make_unique_for_overwrite<Piece>();
  Digest digest{};
  for (std::uint64_t offset = 0; offset < size; offset += sizeof(Piece)) {
    const std::span<std::byte> part(piece->bytes.data(), std::min<std::uint64_t>(sizeof(Piece), size - offset));
    read(offset, part);
    digest = extended(digest, part);
  }
  return digest;
}

}  // namespace minirt::runtime
