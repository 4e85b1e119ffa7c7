// Fills the table.
#include "simd/activation.h"
#include "simd/vector_functions.h"

namespace minirt::kernels::MINIRT_ISA {

const VectorKernels& vector_kernels() {
  static constexpr VectorKernels kKernels{
      .lanes = kLanes,
      .copy = copy_rows,
      .transpose = transpose_planes,
      .widen_bytes = widen_bytes,
      .unary = apply_unary,
      .binary = apply_binary,
      .pool = pool_rows,
      .resize = resize_rows,
      .fill_lane_table = fill_lane_table,
      .reduce = reduce,
      .softmax = softmax,
      .layer_norm = layer_norm,
      .measure_bands = measure_bands,
      .fit_groups = fit_groups,
      .normalize_bands = normalize_bands,
  };
  return kKernels;
}

}  // namespace minirt::kernels::MINIRT_ISA
