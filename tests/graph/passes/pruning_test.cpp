#include "passes/pruning.h"

#include <doctest/doctest.h>

namespace minirt::passes {
namespace {

bool always_fires(Rewriter& /*graph*/, Node& /*node*/) { return true; }

TEST_CASE("a reduced build keeps the rules that its operators can fire, and the names of the others") {
  static constexpr Rule kRules[] = {
      {"any", "", always_fires},
      {"one of two", "Mul Add", always_fires},
      {"private", "minirt.private.ConvFused", always_fires},
      {"with its partner", "Conv", always_fires, nullptr, "Pad Add"},
      {"without its partner", "Conv", always_fires, nullptr, "Pad"},
      {"parts of names", "MatMul Con ConvTranspose", always_fires},
  };
  constexpr auto kFull = pruned(kRules, "");
  constexpr auto kReduced = pruned(kRules, "Add Conv MatMulInteger");
  for (std::size_t i = 0; i < std::size(kRules); ++i) {
    CHECK((kFull[i].on_node != nullptr));
    CHECK((kReduced[i].on_node != nullptr) == (i < 4));
    CHECK((kReduced[i].name == kRules[i].name));
  }
}

}  // namespace
}  // namespace minirt::passes
