// Bounds on what a model may ask for, far above real use. docs/limits.md lists them with the others.
#pragma once

#include <cstdint>
#include <string_view>

namespace minirt::ir {

/// Of the product of a shape's lengths, zeros left out. It leaves room for sums and small multiples of lengths.
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 48U;

/// Of the tensors in a sequence.
inline constexpr std::int64_t kMaxSequenceLength = 1'000'000;

/// Fails with OutOfMemory if `bytes` alone exceed the memory limit: "`what` would need...". Call it before building
/// a table whose size a model chooses outside tensor memory.
void require_memory(std::string_view what, double bytes);

}  // namespace minirt::ir
