// Stands in for this folder in a build without oneDNN.
#include "backends/dnnl/dnnl_backend.h"

namespace minirt::runtime {

std::unique_ptr<Backend> make_dnnl_backend(std::unique_ptr<Backend> /*builtin*/) {
  fail(ErrorCode::Unsupported,
       "the provider dnnl is not available: this minirt was built without oneDNN; build it with -DMINIRT_DNNL=ON");
}

}  // namespace minirt::runtime
