// Runs graphs, written as text, with custom operators. The domain "mine" is imported at version 1 unless they say.
#pragma once

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "minirt/plugin.hpp"
#include "support/run.h"

namespace minirt::test {

namespace mp = minirt::plugin;

inline Tensors run_custom(const std::vector<mp::Definition>& operators, const std::string& graph,
                          const std::vector<std::string>& inputs) {
  ModelOptions options;
  for (const mp::Definition& definition : operators) options.operators.push_back(&definition);
  Tensors tensors;
  for (const std::string& input : inputs) tensors.push_back(parse_tensor(input));
  return run(load((graph.starts_with("opset") ? "" : "opset 1 mine\n") + graph, options), tensors, 3);
}

inline void check_custom(const std::vector<mp::Definition>& operators, const std::string& graph,
                         const std::vector<std::string>& inputs, const std::vector<std::string>& expected) {
  INFO(graph);
  const Tensors outputs = run_custom(operators, graph, inputs);
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK(difference(outputs.at(i), parse_tensor(expected[i])) == "");
}

inline void check_custom_fails(const std::vector<mp::Definition>& operators, const std::string& graph,
                               const std::string& words) {
  std::string message = "it ran";
  try {
    run_custom(operators, graph, {});
  } catch (const ir::Failure& failure) {
    message = failure.what();
  }
  CHECK_MESSAGE(message.find(words) != std::string::npos, "'", words, "' is not in: ", message);
}

}  // namespace minirt::test
