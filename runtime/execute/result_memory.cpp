#include "execute/result_memory.h"

namespace minirt::runtime {

std::size_t size_in_bytes(const Delivery& delivery) {
  const ValueType& type = *delivery.type;
  return type.kind == ValueKind::Tensor ? ir::size_in_bytes(type.dtype, *type.shape) : sizeof(int64_t);
}

bool can_extend(const Delivery& delivery, const Argument& state, const ReusedBlock& block,
                const Environment& environment) {
  return delivery.extends_input && state.data == block.data() && state.outermost == delivery.outermost &&
         block.holds(size_in_bytes(delivery), environment.memory(delivery.on_device));
}

std::byte* reserve_for(const Delivery& delivery, ReusedBlock& block, const Environment& environment) {
  const std::size_t bytes = size_in_bytes(delivery);
  const DeviceMemory* device = environment.memory(delivery.on_device);
  if (!delivery.grows || block.holds(bytes, device)) return block.reserve(bytes, device);
  try {
    return block.reserve_exactly(2 * bytes, device);
  } catch (const ir::Failure&) {
    return block.reserve_exactly(bytes, device);
  }
}

}  // namespace minirt::runtime
