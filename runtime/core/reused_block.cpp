#include "core/reused_block.h"

#include <algorithm>

namespace minirt::runtime {

std::size_t with_room_to_grow(std::size_t bytes) {
  constexpr std::size_t kSmall = std::size_t{4} << 20U;
  return bytes + std::max(std::min(bytes, kSmall), bytes / 4);
}

std::byte* ReusedBlock::replace(std::size_t bytes, const DeviceMemory* device) {
  block_.reset();
  capacity_ = 0;
  bytes = std::max<std::size_t>(bytes, 1);
  block_ = device != nullptr ? device->allocate(bytes) : ir::allocate_block(bytes);
  capacity_ = bytes;
  device_ = device;
  return data();
}

}  // namespace minirt::runtime
