// Finishes a stage: kernels for its steps, and a place for each of its buffers.
#pragma once

#include "execute/stage.h"

namespace minirt::runtime {

/// The stage has its outputs, or the values that it hands on. `is_only_plan` says that its nodes will never be
/// planned for other shapes, so that no weight can be needed in another format.
void assemble(Dataflow& flow, Stage& stage, bool is_only_plan);

}  // namespace minirt::runtime
