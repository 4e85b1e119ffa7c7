// An Operator whose steps are those of a minirt_operator table.
#pragma once

#include <memory>

#include "minirt/plugin.h"
#include "ops/operator.h"

namespace minirt::runtime {

/// A range of the C interface, where a maximum of 0 sets no limit.
inline Interval limits(int least, int most) { return {least, most == 0 ? kNoLimit : most}; }

/// The operator keeps `table` alive, and with it the library that holds it.
std::unique_ptr<Operator> make_custom_operator(std::shared_ptr<const minirt_operator> table, const NodeSpec& spec);

}  // namespace minirt::runtime
