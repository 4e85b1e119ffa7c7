#include "backends/simd/packing.h"

#include <bit>

#include "backends/products.h"

namespace minirt::runtime {

Operand pack_weights(PrepareContext& plan, const kernels::ProductPlan& product, std::string_view isa,
                     const Operand& source, bool is_batch) {
  if (source.size() == 0) return {};
  if (product.pack == nullptr) return source;
  const int64_t count = is_batch ? matrix_count(source) : 1;
  const Packing packing{.format = short_text(product.format, "/", isa, "/", product.params.groups, "/",
                                             std::bit_cast<int32_t>(product.alpha)),
                        .size = ir::checked_multiply(count, product.packed_size),
                        .serves_every_shape = !product.format_depends_on_shape};
  return plan.pack(source, packing, [=](const std::byte* bytes, std::byte* packed, ThreadPool& threads) {
    for_each_task(threads, count, product.pack_tasks, [&](int64_t index, int64_t first, int64_t last, int) {
      product.pack(product, reinterpret_cast<const float*>(bytes) + (is_batch ? matrix_offset(source, index) : 0),
                   reinterpret_cast<float*>(packed) + (index * product.packed_size), first, last);
    });
  });
}

}  // namespace minirt::runtime
