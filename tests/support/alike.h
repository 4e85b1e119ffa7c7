// Compares an operator with another way of spelling it.
#pragma once

#include <string_view>

#include "support/numbers.h"

namespace minirt::test {

/// For a graph whose outputs come in pairs: checks that on random inputs the two of each pair agree, both on the
/// plain loops and as optimized.
void check_alike(std::string_view graph, double tolerance = kTolerance);

}  // namespace minirt::test
