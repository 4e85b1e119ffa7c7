// The operators of this library, one for each source file.
#pragma once

#include <minirt/plugin.hpp>

namespace my_ops {

namespace mp = minirt::plugin;

mp::Definition define_broadcast_add();
mp::Definition define_fps();
mp::Definition define_warp_perspective();

}  // namespace my_ops
