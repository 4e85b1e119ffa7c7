// The back end of `--provider dnnl`.
#pragma once

#include <memory>

#include "backends/backend.h"

namespace minirt::runtime {

/// Runs convolutions and matrix products through oneDNN, and leaves the rest to `builtin`. Fails with
/// ErrorCode::Unsupported where oneDNN is absent.
std::unique_ptr<Backend> make_dnnl_backend(std::unique_ptr<Backend> builtin);

}  // namespace minirt::runtime
