// Graphs written as text, one statement to a line or between semicolons:
//
//   opset 17                                  # the latest if not stated; `opset 1 com.microsoft` adds a domain
//   input x: float32[1,3,?,4]                 # `float32` alone has an unknown rank
//   input d: float32[] = {2}                  # an input with a default
//   const w: float32[2,3,1,1] = random        # seeded by name, in [-1, 1); also random(0.5, 2), and {7} to repeat
//   c = Conv(x, w, strides=[2,2], auto_pad="VALID")
//   a, b = Split(c, int64[2]{1,1}, axis=1)    # a tensor literal as an argument becomes an initializer
//   r = Resize(a, _, float32[4]{1,1,2,2})     # _ omits an input or an output
//   g = com.microsoft.Gelu(r)
//   y = If(bool[]{1}, then_branch={ t = Relu(g); output t }, else_branch={ output g })
//   output y, b
//
// An attribute with a point or an exponent is a float, and one may be a tensor literal. Numbers include inf, -inf and
// nan; integers are exact over the whole of int64 and uint64. Nodes are nameless, so they go by their first output.
// Subgraph inputs may also be `sequence<float32>` or `optional<float32>`.
#pragma once

#include <string>
#include <string_view>

#include "ir/model.h"
#include "ir/tensor.h"

namespace minirt::test {

ir::Model parse_model(std::string_view text);

/// "float32[2,2]{1,2,3,4}", "int64[]{5}", "float32[2,3]{0}" to repeat, "float32[8] random", "int8[8] random(-5, 5)".
ir::Tensor parse_tensor(std::string_view text);

/// The operators of the main graph in order: "Conv Relu Add".
std::string op_types(const ir::Graph& graph);

}  // namespace minirt::test
