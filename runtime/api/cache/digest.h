// Tells contents apart by XXH3's 128 bits. That finds accidents, and is no defence against someone who aims at it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "ir/function_ref.h"

namespace minirt::runtime {

using Digest = std::array<std::uint64_t, 2>;

/// Fills `target` from `offset` on.
using ReadBytes = ir::FunctionRef<void(std::uint64_t offset, std::span<std::byte> target)>;

Digest digest_of(std::span<const std::byte> bytes);
inline Digest digest_of(std::string_view text) { return digest_of(std::as_bytes(std::span(text))); }
/// The same for `size` bytes that are read a little at a time.
Digest digest_of(std::uint64_t size, ReadBytes read);

/// Of the two, in that order.
inline Digest join(const Digest& first, const Digest& second) {
  const std::array both{first, second};
  return digest_of(std::as_bytes(std::span(both)));
}

}  // namespace minirt::runtime
