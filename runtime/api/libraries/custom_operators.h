// The custom operators of one model.
#pragma once

#include <memory>

#include "minirt/model.hpp"

namespace minirt::runtime {

class CustomOperators;

/// Opens `options.plugins`, and checks their operators and `options.operators`. Null if there are none. A library
/// stays loaded for as long as the result, or an operator made from it, is alive.
std::shared_ptr<const CustomOperators> load_custom_operators(const ModelOptions& options);

}  // namespace minirt::runtime
