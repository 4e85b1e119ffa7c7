// Walks a program as far as shapes are known.
#pragma once

#include <vector>

#include "execute/stage.h"

namespace minirt::runtime {

/// Plans from the instruction at `position`. Every value in `live` has a concrete type. `outputs_on_device` says for
/// each of the program's outputs where the caller wants it.
Stage plan_stage(const Program& program, int position, const std::vector<LiveValue>& live,
                 const std::vector<bool>& outputs_on_device, bool is_first, Environment& environment);

}  // namespace minirt::runtime
