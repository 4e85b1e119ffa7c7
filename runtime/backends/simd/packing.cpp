#include "backends/simd/packing.h"

#include <bit>

#include "backends/narrow_weight.h"
#include "backends/products.h"
#include "reference/narrow_weights.h"

namespace minirt::runtime {
namespace {

/// With the strides of `source`.
Tensor widened(const NarrowWeight& narrow, const Operand& source, int column_axis, const std::byte* codes) {
  Tensor weights(DType::Float32, {source.size()});
  kernels::reference::widen_weights(narrow.coding, codes, source.size(),
                                    std::max<int64_t>(source.strides[column_axis], 1), source.shape[column_axis],
                                    weights.values<float>().data());
  return weights;
}

}  // namespace

template <typename Element>
Operand pack_weights(PrepareContext& plan, const kernels::ProductPlanOf<Element>& product, std::string_view isa,
                     const Operand& source, bool is_batch, const NarrowWeight* narrow) {
  if (source.size() == 0) return {};
  if (product.pack == nullptr) return source;
  const int64_t count = is_batch ? matrix_count(source) : 1;
  const Packing packing{
      .format = short_text(product.format, "/", isa, "/", product.params.groups, "/",
                           std::bit_cast<int32_t>(product.alpha), "/", narrow != nullptr ? narrow->fingerprint : 0),
      .dtype = kDTypeOf<Element>,
      .size = ir::checked_multiply(count, product.packed_size),
      .serves_every_shape = !product.format_depends_on_shape};
  return plan.pack(source, packing, [=](const std::byte* bytes, std::byte* packed, ThreadPool& threads) {
    Tensor wide;
    auto element_size = static_cast<int64_t>(dtype_size(source.dtype));
    if (kHasNarrowWeights && narrow != nullptr && product.coding == nullptr) {
      wide = widened(*narrow, source, is_batch ? source.rank() - 1 : 0, bytes);
      bytes = wide.bytes();
      element_size = sizeof(float);
    }
    for_each_task(threads, count, product.pack_tasks.count, product.pack_tasks.cycles,
                  [&](int64_t index, int64_t first, int64_t last, int) {
                    const std::byte* matrix = bytes + (is_batch ? matrix_offset(source, index) * element_size : 0);
                    product.pack(product, reinterpret_cast<const Element*>(matrix),
                                 reinterpret_cast<Element*>(packed) + (index * product.packed_size), first, last);
                  });
  });
}

template Operand pack_weights(PrepareContext&, const kernels::ProductPlan&, std::string_view, const Operand&, bool,
                              const NarrowWeight*);
#ifdef MINIRT_HALF_KERNELS
template Operand pack_weights(PrepareContext&, const kernels::ProductPlanOf<kernels::Half>&, std::string_view,
                              const Operand&, bool, const NarrowWeight*);
#endif

}  // namespace minirt::runtime
