// Decides when a step is computed: once, at each bind that changes its inputs, or in every run.
#pragma once

#include <memory>

#include "compile/dataflow.h"

namespace minirt::runtime {

/// A step that writes Known buffers is computed now. If nothing that it reads varies they become constants, and else
/// the tape keeps them up to date. Any other step is left for the run.
void add_step(Dataflow& flow, std::unique_ptr<Step> step);

/// A step that copies between two views of one shape on the same side.
std::unique_ptr<Step> copy_step(Dataflow& flow, ViewId from, ViewId to, const NodeLabel* label);

}  // namespace minirt::runtime
