// Reconciles what a file declares with what inference has proved.
#pragma once

#include <optional>

#include "ir/graph.h"

namespace minirt::ir {

/// The type to show or to write, though not to rely on: `proved`, completed from `declared` unless they disagree.
Declaration best_known_type(const std::optional<Declaration>& declared, const ValueType& proved);

}  // namespace minirt::ir
