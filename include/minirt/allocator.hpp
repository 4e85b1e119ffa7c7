// Replaces the source of tensor memory.
#pragma once

#include <cstddef>

#include "minirt/export.h"

namespace minirt {

/// Supplies host memory for weights, arenas and outputs. It is called from any thread that loads a Model or runs
/// a Session, and is kept alive until its last block has come back.
class MINIRT_API Allocator {
 public:
  /// Of every block, and of SessionOptions::arena.
  static constexpr std::size_t kAlignment = 64;

  virtual ~Allocator() = default;

  /// A block aligned to kAlignment, or null, which fails the call in progress with ErrorCode::OutOfMemory.
  virtual void* allocate(std::size_t bytes) noexcept = 0;
  /// Takes back a block from allocate(), with the size that it was asked for.
  virtual void deallocate(void* block, std::size_t bytes) noexcept = 0;
};

}  // namespace minirt
