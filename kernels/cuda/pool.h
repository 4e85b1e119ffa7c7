// Pooling of channels-last images.
#pragma once

#include "cuda/launch.h"
#include "params/window.h"

namespace minirt::kernels::cuda {

cudaError_t pool(const PoolParams& params, Source x, Target y, Stream stream);

}  // namespace minirt::kernels::cuda
