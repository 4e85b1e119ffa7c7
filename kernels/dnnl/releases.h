// The calls that differ between oneDNN 2 and 3.
#pragma once

#include <array>
#include <oneapi/dnnl/dnnl.hpp>

namespace minirt::kernels::onednn {

/// False if it cannot be done.
inline bool append_function(dnnl::post_ops& post_ops, dnnl::algorithm function, float alpha, float beta) {
#if DNNL_VERSION_MAJOR < 3
  // Its kernels keep one set of constants for each function, so a second use would get those of the first.
  for (int index = 0; index < post_ops.len(); ++index) {
    if (post_ops.kind(index) != dnnl::primitive::kind::eltwise) continue;
    dnnl::algorithm earlier{};
    float constants[3] = {};
    post_ops.get_params_eltwise(index, constants[0], earlier, constants[1], constants[2]);
    if (earlier == function && (constants[1] != alpha || constants[2] != beta)) return false;
  }
  post_ops.append_eltwise(1, function, alpha, beta);
#else
  post_ops.append_eltwise(function, alpha, beta);
#endif
  return true;
}

/// All that settles where a layout has each element: its padded extents, its strides, and its blocks' sizes and axes.
inline std::array<dnnl::memory::dims, 4> describe(const dnnl::memory::desc& layout) {
#if DNNL_VERSION_MAJOR < 3
  const auto first = [](const dnnl_dim_t* numbers, int count) { return dnnl::memory::dims(numbers, numbers + count); };
  const dnnl_blocking_desc_t& blocking = layout.data.format_desc.blocking;
  return {first(layout.data.padded_dims, layout.data.ndims), first(blocking.strides, layout.data.ndims),
          first(blocking.inner_blks, blocking.inner_nblks), first(blocking.inner_idxs, blocking.inner_nblks)};
#else
  return {layout.get_padded_dims(), layout.get_strides(), layout.get_inner_blks(), layout.get_inner_idxs()};
#endif
}

/// Picks a kernel for `Operation`, such as dnnl::matmul. The result is empty if there is none.
template <typename Operation, typename... Arguments>
dnnl::primitive_desc find_kernel(const dnnl::engine& engine, const dnnl::primitive_attr& attributes,
                                 const Arguments&... arguments) {
#if DNNL_VERSION_MAJOR < 3
  return typename Operation::primitive_desc(typename Operation::desc(arguments...), attributes, engine, true);
#else
  return typename Operation::primitive_desc(engine, arguments..., attributes, true);
#endif
}

}  // namespace minirt::kernels::onednn
