// OpenMP's threads, like ours, do not reach a forked child.
#include <doctest/doctest.h>

#include "support/forked.h"
#include "support/run.h"

namespace minirt::test {
namespace {

TEST_CASE("a forked child can use a Session that has run on oneDNN") {
  const Model model =
      load("input x: float32[1,32,40,40]; const w: float32[32,32,3,3] = random; y = Conv(x, w); output y",
           {.provider = Provider::Dnnl});
  const Tensors inputs = random_inputs(model);
  Session session = *Session::create(model, {.threads = 2});
  const ir::Tensor expected = run(session, inputs).front();
  const auto runs = [&] { return difference(run(session, inputs).front(), expected).empty(); };
  CHECK(holds_in_child(runs));
  CHECK(runs());
}

}  // namespace
}  // namespace minirt::test
