#include "ir/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <new>
#include <utility>

#include "ir/failure.h"
#include "ir/spare_memory.h"
#include "platform/machine.h"

namespace minirt::ir {
namespace {

/// A small block is also charged for its owners' count, its alignment, and the heap's records of both, which can
/// outweigh it many times.
std::size_t overhead_of(std::size_t bytes) { return bytes < 4096 ? 128 : 0; }

constexpr std::size_t kHugePage = std::size_t{2} << 20U;

// AddressSanitizer sees overruns only in blocks from operator new.
#if defined(__has_feature)
#define MINIRT_HAS_FEATURE(feature) __has_feature(feature)
#else
#define MINIRT_HAS_FEATURE(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || MINIRT_HAS_FEATURE(address_sanitizer)
constexpr std::size_t kSmallestMapping = SIZE_MAX;
#else
constexpr std::size_t kSmallestMapping = std::size_t{128} << 10U;
#endif

std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::size_t round_up(std::size_t value, std::size_t step) { return (value + step - 1) / step * step; }

std::byte* map_pages(std::size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? nullptr : static_cast<std::byte*>(pages);
}

/// Maps a huge page too much, and trims both ends. The tail keeps small pages, so that nothing is rounded up.
std::byte* map_huge_pages(std::size_t bytes) {
  if (bytes > SIZE_MAX - 2 * kHugePage) return nullptr;
  const std::size_t length = round_up(bytes, page_size());
  std::byte* mapping = map_pages(length + kHugePage);
  if (mapping == nullptr) return nullptr;
  const auto address = reinterpret_cast<std::uintptr_t>(mapping);
  const std::size_t lead = round_up(address, kHugePage) - address;
  if (lead > 0) munmap(mapping, lead);
  munmap(mapping + lead + length, kHugePage - lead);
  madvise(mapping + lead, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  return mapping + lead;
}

/// One call is cheaper than a fault for each page. Only a hint: Linux before 5.14 refuses it.
void fault_in([[maybe_unused]] std::byte* pages, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_POPULATE_WRITE
  madvise(pages, bytes, MADV_POPULATE_WRITE);
#endif
}

/// Large blocks are mapped directly, since malloc would keep them resident after they are freed.
class HeapAllocator final : public Allocator {
 public:
  void* allocate(std::size_t bytes) noexcept override {
    if (bytes < kSmallestMapping) return ::operator new(bytes, std::align_val_t{kAlignment}, std::nothrow);
    std::byte* block = bytes < kHugePage ? map_pages(bytes) : map_huge_pages(bytes);
    const std::size_t in_small_pages = bytes % kHugePage;
    if (block != nullptr) fault_in(block + bytes - in_small_pages, in_small_pages);
    return block;
  }

  void deallocate(void* block, std::size_t bytes) noexcept override {
    if (bytes < kSmallestMapping) {
      ::operator delete(block, std::align_val_t{kAlignment});
    } else {
      munmap(block, bytes);
    }
  }
};

thread_local const std::shared_ptr<MemoryBudget>* current_budget = nullptr;

const std::shared_ptr<MemoryBudget>& budget_in_force() {
  static const std::shared_ptr<MemoryBudget> heap = make_memory_budget(nullptr, 0);
  return current_budget != nullptr && *current_budget ? *current_budget : heap;
}

}  // namespace

class MemoryBudget {
 public:
  MemoryBudget(std::shared_ptr<Allocator> allocator, std::size_t limit)
      : allocator_(allocator ? std::move(allocator) : std::make_shared<HeapAllocator>()),
        limit_(limit > 0 ? limit : platform::machine_memory()) {}

  std::size_t limit() const { return limit_; }
  void set_spare(std::weak_ptr<SpareMemory> spare) { spare_ = std::move(spare); }

  std::byte* allocate(std::size_t bytes) {
    charge(bytes, overhead_of(bytes));
    void* block = allocator_->allocate(bytes);
    if (block == nullptr) {
      refund(bytes + overhead_of(bytes));
      fail(ErrorCode::OutOfMemory, "out of memory: cannot allocate ", describe_bytes(bytes));
    }
    if (reinterpret_cast<std::uintptr_t>(block) % Allocator::kAlignment != 0) {
      deallocate(block, bytes);
      fail(ErrorCode::InvalidArgument, "the allocator gave a block that is not aligned to ", Allocator::kAlignment);
    }
    return static_cast<std::byte*>(block);
  }

  void deallocate(void* block, std::size_t bytes) noexcept {
    allocator_->deallocate(block, bytes);
    refund(bytes + overhead_of(bytes));
  }

  void refund(std::size_t bytes) noexcept { held_ -= bytes; }

  void charge(std::size_t bytes, std::size_t overhead = 0) {
    if (try_to_charge(bytes, overhead)) return;
    if (const std::shared_ptr<SpareMemory> spare = spare_.lock()) spare->free_spare();
    if (try_to_charge(bytes, overhead)) return;
    fail(ErrorCode::OutOfMemory, "out of memory: ", describe_bytes(bytes), " is needed, with ",
         describe_bytes(held_.load()), " in use and a memory limit of ", describe_bytes(limit_));
  }

 private:
  bool try_to_charge(std::size_t bytes, std::size_t overhead) {
    std::size_t held = held_.load();
    do {
      if (bytes > limit_ - held || overhead > limit_ - held - bytes) return false;
    } while (!held_.compare_exchange_weak(held, held + bytes + overhead));
    return true;
  }

  std::shared_ptr<Allocator> allocator_;
  std::size_t limit_;
  std::atomic<std::size_t> held_{0};
  std::weak_ptr<SpareMemory> spare_;
};

std::shared_ptr<MemoryBudget> make_memory_budget(std::shared_ptr<Allocator> allocator, std::size_t limit) {
  return std::make_shared<MemoryBudget>(std::move(allocator), limit);
}

void set_spare_memory(MemoryBudget& budget, std::weak_ptr<SpareMemory> spare) { budget.set_spare(std::move(spare)); }

MemoryScope::MemoryScope(const std::shared_ptr<MemoryBudget>& budget) noexcept
    : outer_(std::exchange(current_budget, &budget)) {}

MemoryScope::~MemoryScope() { current_budget = outer_; }

MemoryCharge::~MemoryCharge() {
  if (budget_) budget_->refund(bytes_);
}

void MemoryCharge::set(std::size_t bytes) {
  if (!budget_) budget_ = budget_in_force();
  if (bytes > bytes_) {
    budget_->charge(bytes - bytes_);
  } else {
    budget_->refund(bytes_ - bytes);
  }
  bytes_ = bytes;
}

std::size_t memory_limit() { return budget_in_force()->limit(); }

Block allocate_block(std::size_t bytes) {
  const std::shared_ptr<MemoryBudget>& budget = budget_in_force();
  const std::size_t size = std::max<std::size_t>(bytes, 1);
  return {budget->allocate(size), [owner = budget, size](std::byte* block) { owner->deallocate(block, size); }};
}

}  // namespace minirt::ir
