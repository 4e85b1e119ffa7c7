#include "heap.h"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace minirt::test {
namespace {

/// Every block starts with its size, in room that keeps the strictest alignment in use.
constexpr std::size_t kHeader = 64;

void* take_or_null(std::size_t bytes) noexcept {
  const long call = heap.calls++;
  void* block = nullptr;
  if (call >= heap.first_failing && call <= heap.last_failing) return nullptr;
  if (posix_memalign(&block, kHeader, kHeader + bytes) != 0) return nullptr;
  heap.held += *static_cast<long*>(block) = static_cast<long>(bytes);
  return static_cast<std::byte*>(block) + kHeader;
}

void* take(std::size_t bytes) {
  void* block = take_or_null(bytes);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void give_back(void* contents) noexcept {
  if (contents == nullptr) return;
  void* block = static_cast<std::byte*>(contents) - kHeader;
  heap.held -= *static_cast<long*>(block);
  std::free(block);
}

}  // namespace

constinit Heap heap;

void* Ledger::allocate(std::size_t bytes) noexcept {
  void* block = calls++ == failing_call ? nullptr : take_or_null(bytes);
  if (block != nullptr) held += bytes;
  return block;
}

void Ledger::deallocate(void* block, std::size_t bytes) noexcept {
  held -= bytes;
  give_back(block);
}

Tensor ones(const Shape& shape) {
  Tensor tensor = *Tensor::zeros(DType::Float32, shape);
  std::fill_n(tensor.data<float>(), tensor.size(), 1.0F);
  return tensor;
}

}  // namespace minirt::test

// Every form for single objects, since a sanitizer's own versions do not call one another.
using minirt::test::give_back;
using minirt::test::take;
using minirt::test::take_or_null;
// NOLINTBEGIN(readability-named-parameter)
void* operator new(std::size_t bytes) { return take(bytes); }
void* operator new(std::size_t bytes, std::align_val_t) { return take(bytes); }
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept { return take_or_null(bytes); }
void* operator new(std::size_t bytes, std::align_val_t, const std::nothrow_t&) noexcept { return take_or_null(bytes); }
void operator delete(void* block) noexcept { give_back(block); }
void operator delete(void* block, std::size_t) noexcept { give_back(block); }
void operator delete(void* block, std::align_val_t) noexcept { give_back(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept { give_back(block); }
// NOLINTEND(readability-named-parameter)
