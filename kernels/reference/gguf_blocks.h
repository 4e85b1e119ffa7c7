// The blocks in which GGUF files keep quantized weights.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace minirt::kernels::reference {

struct GgufFormat {
  /// "q4_0".
  std::string_view name;
  /// In one block.
  int elements;
  int bytes;
  /// Writes one block's elements.
  void (*decode)(const std::uint8_t* block, float* y);
};

/// All but those whose codes index a codebook of vectors.
std::span<const GgufFormat> gguf_formats();

}  // namespace minirt::kernels::reference
