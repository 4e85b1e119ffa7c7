// Opens graphs that are written as text through the public graph API, and writes them back as text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "minirt/graph.hpp"

namespace minirt::test {

inline constexpr std::string_view kMinMax = R"(
  opset 11
  input x: float32[4]
  const six: float32[] = {6}; const zero: float32[] = {0}
  a = Identity(x); b = Min(a, six); c = Max(b, zero); y = Identity(c)
  output y: float32[4])";

Graph open_graph(std::string_view text, const ModelOptions& options = {});

/// Requires success, and shows the message otherwise.
void ok(const Status& status);
void check_error(const Status& status, std::string_view words);

/// What saving and loading leaves of the graph.
Graph reopened(Graph& graph);

/// "a=Relu(x) y=If(c){t=Neg(a)}{}", once saved and loaded.
std::string saved_nodes(Graph& graph);
/// "x:float32[n,4] y:int64[?]".
std::string describe(const std::vector<GraphTensor>& tensors);

/// Checks the first output for one input, both as tensor literals.
void check_result(Graph& graph, std::string_view input, std::string_view expected);

}  // namespace minirt::test
