// The SIMD matrix products against their plain twin.
#include <doctest/doctest.h>

#include <set>
#include <string>

#include "kernels/products/trial.h"

namespace minirt::kernels {
namespace {

TEST_CASE("matrix products match their twin, on every kernel") {
  std::set<std::string> kernels;
  for (int seed = 0; seed < 250; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const MatMulParams params = random_matmul(random);
    const Trial trial(random, sizes_of(params),
                      [&](const ProductData& data) { reference::matmul(params, data, 0, params.rows); });
    for_each_kernel_set([&](const auto& isa) {
      for (const bool constant : {false, true}) {
        const auto plan = isa.matrix.plan_matmul(params, constant, static_cast<int>(pick(random, {1, 2, 5})));
        INFO(std::string(plan.name), " on ", std::string(isa.name));
        REQUIRE(trial.difference_of(plan, random) == "");
        CHECK((plan.pack != nullptr || !constant || params.depth == 0));
        kernels.insert(plan.name);
      }
    });
  }
  CHECK(kernels == std::set<std::string>{"dots", "pointwise", "rows"});
}

}  // namespace
}  // namespace minirt::kernels
