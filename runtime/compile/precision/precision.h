// Decides which tensors are rounded to float16, for every back end that computes in it. docs/precision.md has the
// rules.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "compile/precision/node_widths.h"
#include "ir/graph.h"
#include "passes/exactness.h"

namespace minirt::runtime::precision {

/// False in a reduced build none of whose back ends computes in float16.
#ifdef MINIRT_WITHOUT_FLOAT16
inline constexpr bool kHasFloat16 = false;
#else
inline constexpr bool kHasFloat16 = true;
#endif

/// Which tensors may be rounded.
enum class Rounding : std::uint8_t {
  Nothing,
  /// Those that the model itself declares as float16.
  AsWritten,
  /// Its float32 and bfloat16 ones too.
  Everything,
};

/// Has the nodes of these names, or that compute tensors of these names, read and write float32. Rewrites hand that on
/// with the values. Returns a name that the graph lacks, or null.
const std::string* keep_in_float32(ir::Graph& graph, std::span<const std::string> names);

/// Sets ir::Value::width throughout a graph whose types are inferred, and whose heavy layers are not fused yet.
void choose_widths(ir::Graph& graph, Rounding rounding, const passes::Exactness& exactness);

/// Whether a heavy layer may read the value as float16. A fusion must not change that for any layer.
inline bool may_round(const ir::Value* value) {
  return value->width == ir::Width::Half || value->width == ir::Width::HalfAsFactor;
}

/// What the widths of its values mean for a node, which may have been fused since.
NodeWidths widths_of(const ir::Node& node);

}  // namespace minirt::runtime::precision
