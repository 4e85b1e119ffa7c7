// Sessions in a forked child, which inherits none of their threads. ThreadSanitizer cannot follow threads that start
// there, so these tests have a folder of their own.
#include <doctest/doctest.h>

#include <atomic>
#include <chrono>
#include <optional>
#include <thread>

#include "core/threads/thread_pool.h"
#include "support/forked.h"
#include "support/run.h"

namespace minirt::test {
namespace {

TEST_CASE("a child can free a Session, or use it, and the parent goes on") {
  const Model model = load("input x: float32[64,256]; const w: float32[256,256] = random; y = MatMul(x, w); output y");
  const Tensors inputs = random_inputs(model);
  for (const int threads : {1, 2, 4}) {
    for (const int milliseconds : {0, 50}) {  // The workers spin, or sleep.
      std::optional<Session> session = *Session::create(model, {.threads = threads});
      const ir::Tensor expected = run(*session, inputs).front();
      const auto runs = [&] { return difference(run(*session, inputs).front(), expected).empty(); };
      const auto frees = [&] { return session.reset(), true; };
      std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
      CHECK(holds_in_child(frees));
      CHECK(holds_in_child([&] { return runs() && holds_in_child(runs) && holds_in_child(frees) && frees(); }));
      CHECK(runs());
    }
  }
}

TEST_CASE("a child's jobs are shared by workers of its own") {
  runtime::ThreadPool pool(3);
  CHECK(holds_in_child([&] {
    std::atomic<int> arrived = 0;
    pool.parallel_for(3, 1e6, [&](std::int64_t, std::int64_t, int) {
      ++arrived;
      while (arrived < 3) std::this_thread::yield();
    });
    return arrived == 3;
  }));
}

}  // namespace
}  // namespace minirt::test
