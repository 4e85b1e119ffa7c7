// Stands in for the rest of this folder in a reduced build.
#include "api/cache/weight_cache.h"

namespace minirt::runtime {

std::shared_ptr<WeightCache> open_weight_cache(const ModelOptions& /*options*/, const ModelSource& /*source*/,
                                               LogCallback /*log*/) {  // NOLINT(performance-unnecessary-value-param)
  fail(ErrorCode::Unsupported, "a minirt that is built with MINIRT_OPERATORS has no cache folder");
}

}  // namespace minirt::runtime
