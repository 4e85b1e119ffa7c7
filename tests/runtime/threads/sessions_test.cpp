// Models and Sessions that several threads use at once.

#include <doctest/doctest.h>

#include <array>
#include <atomic>
#include <thread>

#include "ir/failure.h"
#include "support/run.h"

namespace minirt::test {
namespace {

TEST_CASE("another thread can cancel an endless run, and the Session goes on") {
  Session session = *Session::create(load(R"(
    input trips: int64[]
    y = Loop(trips, _, float32[]{0}, body={ input i: int64[]; input on: bool[]; input v: float32[]
                                            n = Add(v, float32[]{1}); output on, n })
    output y)"),
                                     {.threads = 1});
  std::atomic<bool> ended = false;
  std::thread canceller([&] {
    while (!ended) session.cancel();
  });
  const auto endless = session.run({*Tensor::copy_of({}, std::vector<std::int64_t>{INT64_MAX})});
  ended = true;
  canceller.join();
  REQUIRE_FALSE(endless.ok());
  CHECK(endless.error().code == ErrorCode::Cancelled);
  CHECK(run(session, {parse_tensor("int64[]{3}")}).at(0).to_double() == 3);
}

TEST_CASE("many Sessions run one Model at once") {
  const std::string_view graph = R"(
    input x: float32[1,16,?,?]
    const w: float32[32,16,3,3] = random
    const m: float32[32,256] = random
    c = Conv(x, w); g = GlobalMaxPool(c); f = Flatten(g); y = MatMul(f, m); output y)";
  const Model reference = load(graph, reference_options());
  const Model model = load(graph);
  std::array<std::string, 4> differences;
  std::vector<std::thread> threads;
  threads.reserve(differences.size());
  for (std::string& found : differences) {
    threads.emplace_back([&] {
      Session session = *Session::create(model, {.threads = 2});
      for (int size = 3; size < 12; ++size) {
        const Tensors x{parse_tensor(ir::text("float32[1,16,", size, ",9] random"))};
        found += difference(run(session, x)[0], run(reference, x)[0], 1e-4);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::string& found : differences) CHECK(found == "");
}

TEST_CASE("threads may load models, and feed a shared model's default, all at once") {
  const std::string_view graph = "input x: float32[2]; input gain: float32[] = {2}; y = Mul(x, gain); output y";
  const Model shared = load(graph);
  std::atomic<int> right = 0;
  const auto work = [&] {
    for (const Model& model : {shared, load(graph)}) {
      Session session = *Session::create(model, {.threads = 2});
      const bool fed = session.set_input("gain", *Tensor::copy_of({}, std::vector{3.0F})).ok();
      right += fed && run(session, {parse_tensor("float32[2]{1,2}")}).at(0) == parse_tensor("float32[2]{3,6}") ? 1 : 0;
    }
  };
  {
    const std::jthread threads[] = {std::jthread(work), std::jthread(work), std::jthread(work)};
  }
  CHECK(right == 6);
}

TEST_CASE("an output may be handed to another thread while its Session runs on") {
  Session session = *Session::create(load("input x: float32[64]; y = Neg(x); output y"), {.threads = 1});
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> readers;
    for (int step = 0; step < 50; ++step) {
      const auto value = static_cast<float>(step);
      Tensor output = (*session.run({*Tensor::copy_of({64}, std::vector(64, value))})).at(0);
      readers.emplace_back([&right, value, output = std::move(output)]() mutable {
        right.fetch_add(output.data<float>()[63] == -value ? 1 : 0, std::memory_order_relaxed);
        output = {};
      });
    }
  }
  CHECK(right == 50);
}

}  // namespace
}  // namespace minirt::test
