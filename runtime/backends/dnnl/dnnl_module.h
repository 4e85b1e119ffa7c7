// Finds and loads the adapter for oneDNN.
#pragma once

#include "dnnl/adapter.h"

namespace minirt::runtime {

/// It stays loaded, since OpenMP's threads outlive any model. Fails with ErrorCode::Unsupported if it, or oneDNN
/// itself, is absent.
const kernels::onednn::Adapter& load_dnnl_adapter();

}  // namespace minirt::runtime
