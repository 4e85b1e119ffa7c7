// Checks of a single node whose inputs are named a, b, c... and whose outputs are named y, z, w and v.
#pragma once

#include <string>
#include <string_view>

#include "ir/failure.h"
#include "support/run.h"

namespace minirt::test {

/// The graph that feeds tensors like `inputs` to `statements`, the last of which is a bare call that is given the
/// outputs: "opset 6; Add(a, b)".
std::string graph_around(std::string_view statements, const Literals& inputs, std::size_t outputs = 1);

/// check_node("Add(a, b)", {"int8[1]{1}", "int8[1]{2}"}, {"int8[1]{3}"}). Exact, unless a tolerance is given.
void check_node(std::string_view statements, const Literals& inputs, const Literals& expected, double tolerance = 0);

void check_node_refused(std::string_view statements, const Literals& inputs, std::string_view words,
                        std::size_t outputs = 1);

/// What the optimizer learns about y from the inputs' types alone: "float32[?,3]".
std::string inferred_type(std::string_view statements, const Literals& input_types);

}  // namespace minirt::test
