// No default pass changes a result, on random graphs.
#include <doctest/doctest.h>

#include "checks.h"
#include "random_graph.h"

namespace minirt::test {
namespace {

constexpr std::uint64_t kGraphs = 400;

TEST_CASE("random graphs behave the same when simplified, and give every default pass something to do") {
  passes::Report total;
  for (std::uint64_t seed = 0; seed < kGraphs; ++seed) {
    const std::string graph = random_graph(seed);
    INFO("seed ", seed, ":\n", graph);
    const passes::Options options{.purpose = seed % 2 == 0 ? passes::Purpose::File : passes::Purpose::Run};
    Simplified result = simplified(graph, options);
    REQUIRE(behaviour_change(graph, result.model) == "");
    CHECK(passes::simplify(result.model, semantics(), options).fired.empty());
    for (const auto& [pass, count] : result.report.fired) total.add(pass, count);
  }
  for (const passes::PassInfo& pass : passes::list_passes()) {
    INFO(std::string(pass.name));
    CHECK((total.count(pass.name) > 0) == (pass.when != passes::When::OnRequest));
  }
}

}  // namespace
}  // namespace minirt::test
