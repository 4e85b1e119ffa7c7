// Memory that is used from run to run, and replaced only to grow.
#pragma once

#include <cstddef>

#include "ir/memory.h"

namespace minirt::runtime {

/// Supplies memory that is not the host's.
class DeviceMemory {
 public:
  /// Aligned to 256 bytes. It may outlive this object.
  virtual ir::Block allocate(std::size_t bytes) const = 0;

 protected:
  ~DeviceMemory() = default;
};

/// What to take for `bytes` of something that has grown, and so may grow again: twice as much while it is small, and
/// a quarter more once it is large.
std::size_t with_room_to_grow(std::size_t bytes);

class ReusedBlock {
 public:
  /// At least `bytes`, on `device` or else on the host. The contents are lost if it has to move. The first request is
  /// met exactly, so that fixed shapes waste nothing.
  std::byte* reserve(std::size_t bytes, const DeviceMemory* device = nullptr) {
    return holds(bytes, device) ? data() : replace(capacity_ > 0 ? with_room_to_grow(bytes) : bytes, device);
  }
  /// The same for a caller who has left room already.
  std::byte* reserve_exactly(std::size_t bytes, const DeviceMemory* device = nullptr) {
    return holds(bytes, device) ? data() : replace(bytes, device);
  }
  bool holds(std::size_t bytes, const DeviceMemory* device) const {
    return block_ && bytes <= capacity_ && device == device_;
  }

  std::byte* data() const { return block_.get(); }
  const ir::Block& block() const { return block_; }

 private:
  std::byte* replace(std::size_t bytes, const DeviceMemory* device);

  ir::Block block_;
  std::size_t capacity_ = 0;
  const DeviceMemory* device_ = nullptr;
};

}  // namespace minirt::runtime
