// This program's own operator new, which counts and can be made to fail, and an Allocator on top of it.
#pragma once

#include <atomic>
#include <cstddef>

#include "minirt/allocator.hpp"
#include "minirt/tensor.hpp"

namespace minirt::test {

struct Heap {
  /// Calls of operator new so far, and the bytes that have not come back.
  std::atomic<long> calls = 0;
  std::atomic<long> held = 0;
  /// The calls with these numbers throw std::bad_alloc. Both ends are included.
  std::atomic<long> first_failing = 0;
  std::atomic<long> last_failing = -1;
};

extern Heap heap;

/// Takes its blocks from operator new, so that they are counted too.
class Ledger final : public Allocator {
 public:
  void* allocate(std::size_t bytes) noexcept override;
  void deallocate(void* block, std::size_t bytes) noexcept override;

  std::atomic<std::size_t> held = 0;
  std::atomic<long> calls = 0;
  long failing_call = -1;
};

Tensor ones(const Shape& shape);

}  // namespace minirt::test
