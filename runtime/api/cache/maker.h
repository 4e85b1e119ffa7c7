// What packed weights depend on besides the model: the code that packs them, and the processor that it chose for.
#pragma once

#include "api/cache/digest.h"

namespace minirt::runtime {

/// Of the program or library that holds minirt, and of oneDNN if `with_dnnl`.
Digest build_digest(bool with_dnnl);

/// Of the processor's features.
Digest processor_digest();

}  // namespace minirt::runtime
