#include "support/alike.h"

#include <doctest/doctest.h>

#include "support/run.h"

namespace minirt::test {

void check_alike(std::string_view graph, double tolerance) {
  INFO(std::string(graph));
  for (const ModelOptions& options : {reference_options(), ModelOptions{}}) {
    const Model model = load(graph, options);
    const Tensors outputs = run(model, random_inputs(model), 2);
    REQUIRE(outputs.size() % 2 == 0);
    for (std::size_t i = 0; i < outputs.size(); i += 2) {
      CAPTURE(i);
      CHECK(difference(outputs[i], outputs[i + 1], tolerance) == "");
    }
  }
}

}  // namespace minirt::test
