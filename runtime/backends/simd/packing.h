// Packs the weights of a ProductPlan.
#pragma once

#include <string_view>

#include "backends/simd/elements.h"
#include "core/contexts.h"
#include "simd/matrix_kernels.h"

namespace minirt::runtime {

struct NarrowWeight;

/// What `product.run` takes for its weights. `source` is one weight, or a batch of matrices. If it is `narrow` and the
/// product has no coding, it is widened first.
template <typename Element>
Operand pack_weights(PrepareContext& plan, const kernels::ProductPlanOf<Element>& product, std::string_view isa,
                     const Operand& source, bool is_batch, const NarrowWeight* narrow = nullptr);

}  // namespace minirt::runtime
