// When a result can take over the memory of the state that it extends.
#pragma once

#include "compile/selection.h"

namespace minirt::runtime {

/// The bytes of a delivery.
std::size_t size_in_bytes(const Delivery& delivery);

/// Whether `state` lies in `block`, and `delivery` can be written over it without changing it.
bool can_extend(const Delivery& delivery, const Argument& state, const ReusedBlock& block,
                const Environment& environment);

/// Memory for a delivery, whose contents are undefined. A state that grows is given room to double.
std::byte* reserve_for(const Delivery& delivery, ReusedBlock& block, const Environment& environment);

}  // namespace minirt::runtime
