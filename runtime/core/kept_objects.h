// The memory behind one step's kernels, which each bind of that step takes over from the one before.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/reused_block.h"

namespace minirt::runtime {

/// Requests are matched with those of the last bind by their order, so a bind that asks for the same allocates nothing.
class KeptObjects {
 public:
  KeptObjects() = default;
  KeptObjects(const KeptObjects&) = delete;
  KeptObjects& operator=(const KeptObjects&) = delete;
  ~KeptObjects();

  /// Starts a bind. What keep() and table() gave is gone.
  void rewind();

  /// Holds `object` until the next bind.
  template <typename T>
  std::remove_cvref_t<T>& keep(T&& object) {
    using Object = std::remove_cvref_t<T>;
    static_assert(alignof(Object) <= alignof(std::max_align_t));
    Place& place = next_place(kept_, sizeof(Object));
    auto* held = new (place.memory.get()) Object(std::forward<T>(object));
    if constexpr (!std::is_trivially_destructible_v<Object>) place.destroy = destroy<Object>;
    return *held;
  }

  /// The T that the last bind left, or else a new one: for containers that keep their capacity, and for state that
  /// outlasts a change of shape.
  template <typename T>
  T& reuse() {
    static_assert(alignof(T) <= alignof(std::max_align_t));
    static char type;  // Only its address matters.
    Place& place = next_place(reused_, sizeof(T), &type);
    if (place.destroy == nullptr) {
      new (place.memory.get()) T();
      place.destroy = destroy<T>;
    }
    return *std::launder(reinterpret_cast<T*>(place.memory.get()));
  }

  /// Uninitialized host memory that lasts until the next bind, and counts against the memory limit. For whatever
  /// grows with a tensor's size.
  template <typename T>
  std::span<T> table(std::int64_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    return {reinterpret_cast<T*>(next_table(count, sizeof(T))), static_cast<std::size_t>(count)};
  }

  /// Without the tables, which are charged by themselves.
  std::size_t bytes() const;

 private:
  struct Place {
    void clear();

    std::unique_ptr<std::byte[]> memory;
    std::size_t size = 0;
    const void* type = nullptr;
    void (*destroy)(void* object) = nullptr;
  };

  struct Places {
    std::vector<Place> all;
    std::size_t taken = 0;
  };

  template <typename T>
  static void destroy(void* object) {
    static_cast<T*>(object)->~T();
  }

  /// It is empty, unless it holds an object of that `type`.
  static Place& next_place(Places& places, std::size_t size, const void* type = nullptr);
  std::byte* next_table(std::int64_t count, std::size_t element_size);

  Places kept_;
  Places reused_;
  std::vector<ReusedBlock> tables_;
  std::size_t tables_taken_ = 0;
};

}  // namespace minirt::runtime
