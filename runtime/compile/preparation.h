// Turns steps into kernels.
#pragma once

#include <vector>

#include "compile/dataflow.h"

namespace minirt::runtime {

/// A weight that a step has packed.
struct PackedSource {
  BufferId buffer = -1;
  /// Whether that is the only format that the step will ever want of it.
  bool is_for_good = false;
};

/// The step's views must have their final strides. The constants that it reads get their addresses.
std::vector<PackedSource> prepare(Dataflow& flow, Step& step);

/// Replaces the step's kernels. False if a view no longer admits what was demanded of it.
bool prepare_again(Dataflow& flow, Step& step);

/// Whether a bind can change anything that the step's kernels depend on.
bool varies(Dataflow& flow, const Step& step);

/// Has `entry` replayed whenever it does.
void record_preparation(Dataflow& flow, Step& step, Tape::Entry entry);

}  // namespace minirt::runtime
