// Makes an array as people save them into the tensor that a model takes.
#pragma once

#include "minirt/model.hpp"

namespace minirt::cli {

/// Converts another numeric type, and adds a missing batch dimension of 1, with a note on stderr. It fails rather than
/// change an integer's value or make a number infinite, and it names a mix-up of HWC and CHW. Any other misfit is left
/// for the Session to report.
Tensor adapted(Tensor tensor, const TensorInfo& input);

}  // namespace minirt::cli
