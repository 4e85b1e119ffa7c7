// The one source of tensor memory.
#pragma once

#include <cstddef>
#include <memory>

#include "minirt/allocator.hpp"

namespace minirt::ir {

/// An allocator and a cap on what is held from it. Safe to share between threads; its blocks keep it alive.
class MemoryBudget;

/// A null `allocator` means the heap, and a `limit` of 0 machine_memory().
std::shared_ptr<MemoryBudget> make_memory_budget(std::shared_ptr<Allocator> allocator, std::size_t limit);

/// Charges this thread's allocate_block() calls to `budget` for as long as it lives. Each API call opens one, so
/// that no allocator has to be handed through passes and operators. It allocates nothing itself.
class MemoryScope {
 public:
  explicit MemoryScope(const std::shared_ptr<MemoryBudget>& budget) noexcept;
  MemoryScope(const MemoryScope&) = delete;
  MemoryScope& operator=(const MemoryScope&) = delete;
  ~MemoryScope();

 private:
  const std::shared_ptr<MemoryBudget>* outer_;
};

/// Memory that is freed with its last owner.
using Block = std::shared_ptr<std::byte>;

/// Uninitialized, never null, and aligned to Allocator::kAlignment. Fails with OutOfMemory, giving the size.
/// Outside any MemoryScope it comes from the heap, capped at machine_memory().
Block allocate_block(std::size_t bytes);

/// Counts memory that comes from elsewhere, such as a plan's tables, against the budget in force at the first set().
class MemoryCharge {
 public:
  MemoryCharge() = default;
  MemoryCharge(const MemoryCharge&) = delete;
  MemoryCharge& operator=(const MemoryCharge&) = delete;
  ~MemoryCharge();

  /// Fails with OutOfMemory, and then stays as it was.
  void set(std::size_t bytes);

 private:
  std::shared_ptr<MemoryBudget> budget_;
  std::size_t bytes_ = 0;
};

/// The cap that allocate_block() is under on this thread.
std::size_t memory_limit();

}  // namespace minirt::ir
