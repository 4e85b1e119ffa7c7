// What a run allocates, and what a model holds.

#include <doctest/doctest.h>

#include <algorithm>

#include "heap.h"
#include "support/run.h"

namespace minirt::test {
namespace {

constexpr std::string_view kNetwork = R"(
  input x: float32[?,8,?,?]
  const w: float32[16,8,3,3] = random
  const d: float32[16,1,3,3] = random
  const m: float32[10,32] = random
  c = Conv(x, w, pads=[1,1,1,1]); r = Relu(c); e = Conv(r, d, group=16, pads=[1,1,1,1])
  j = Concat(r, e, axis=1); u = Resize(j, _, float32[4]{1,1,2,2}, mode="linear"); p = MaxPool(u, kernel_shape=[2,2])
  g = GlobalAveragePool(p); f = Flatten(g); l = Gemm(f, m, transB=1); y = Softmax(l)
  output y
)";

/// Once each input has been seen.
long allocations_in_later_runs(std::string_view graph, const std::vector<Tensor>& inputs) {
  Session session = *Session::create(load(graph, {.allocator = std::make_shared<Ledger>()}), {.threads = 2});
  const long before_any = heap.calls;
  long before_later = 0;
  bool all_ran = true;
  for (int round = 0; round < 3; ++round) {
    if (round == 1) before_later = heap.calls;
    for (const Tensor& input : inputs) all_ran = session.set_input(0, input) && session.run() && all_ran;
  }
  const long later = heap.calls - before_later;
  CHECK(all_ran);
  CHECK(before_later > before_any);
  return later;
}

TEST_CASE("a run at a shape that has been seen allocates nothing") {
  CHECK(allocations_in_later_runs(kNetwork, {ones({1, 8, 20, 20})}) == 0);
  CHECK(allocations_in_later_runs(kNetwork, {ones({1, 8, 9, 7}), ones({3, 8, 16, 16}), ones({2, 8, 5, 5})}) == 0);
}

TEST_CASE("nor do branches, loops and sizes that depend on data") {
  CHECK(allocations_in_later_runs(R"(
    input x: float32[?]
    i = NonZero(x); g = Gather(x, i); s = ReduceSum(g, keepdims=0); c = Greater(s, float32[]{3})
    b = If(c, then_branch={ t = Neg(g); output t }, else_branch={ e = Exp(g); output e })
    y, all = Loop(int64[]{3}, _, b, body={
      input n: int64[]; input on: bool[]; input v: float32[1,?]
      d = Add(v, v); output on, d, d })
    output y, all)",
                                  {ones({2}), ones({5})}) == 0);
}

TEST_CASE("nor does feeding an output back as the next input") {
  Session session = *Session::create(load("input state: float32[3]; y = Add(state, state); output y"));
  REQUIRE(session.set_input(0, ones({3})).ok());
  long before = 0;
  bool all_ran = true;
  for (int step = 0; step < 6; ++step) {
    if (step == 2) before = heap.calls;
    all_ran = session.run() && session.set_input(0, session.outputs()[0]) && all_ran;
  }
  CHECK(heap.calls == before);
  CHECK(all_ran);
  CHECK(session.outputs()[0].data<float>()[2] == 64);
}

TEST_CASE("a weight is packed once for all shapes and Sessions, and its source is freed") {
  constexpr std::size_t kWeightBytes = std::size_t{512} * 512 * 4;
  const auto ledger = std::make_shared<Ledger>();
  // Folding the Neg makes the weight under the ledger.
  const Model model =
      load("input x: float32[?,512]; const n: float32[512,512] = random; w = Neg(n); y = MatMul(x, w); output y",
           {.allocator = ledger});
  CHECK(ledger->held >= kWeightBytes);
  Session first = *Session::create(model);
  Session second = *Session::create(model, {.threads = 3});
  for (const std::int64_t rows : {1, 7, 20}) {
    CHECK(first.run({ones({rows, 512})}).ok());
    CHECK(second.run({ones({rows + 1, 512})}).ok());
  }
  CHECK(ledger->held >= kWeightBytes);
  CHECK(ledger->held < kWeightBytes * 3 / 2);
}

TEST_CASE("memory stays flat through 100,000 runs over 1,000 shapes") {
  const Model model = load(R"(
    input x: float32[?,2,?]; const w: float32[2,2,1] = random
    c = Conv(x, w); g = GlobalMaxPool(c); y = NonZero(g); output y)",
                           {.allocator = std::make_shared<Ledger>()});
  Session session = *Session::create(model, {.threads = 1});
  Tensor largest = ones({10, 2, 100});
  bool all_ran = true;
  long after_100_shapes = 0;
  long most = 0;
  std::vector<long> after_round(10);
  for (long& held : after_round) {
    for (int shape = 0; shape < 1000; ++shape) {
      const Shape lengths{10 - (shape % 10), 2, 100 - (shape / 10)};
      all_ran = session.set_input(0, *Tensor::borrow(DType::Float32, lengths, largest.raw_data())) && all_ran;
      for (int repeat = 0; repeat < 10; ++repeat) all_ran = session.run() && all_ran;
      if (shape == 99 && after_100_shapes == 0) after_100_shapes = heap.held;
      most = std::max<long>(most, heap.held);
    }
    held = heap.held;
  }
  CHECK(all_ran);
  CHECK(std::ranges::count(after_round, after_round[0]) == 10);
  CHECK(most - after_100_shapes < 10'000);
}

TEST_CASE("everything goes back to the allocator") {
  const auto ledger = std::make_shared<Ledger>();
  {
    Session session = *Session::create(load(kNetwork, {.allocator = ledger}));
    CHECK(session.run({ones({1, 8, 6, 6})}).ok());
    CHECK(ledger->held > 0);
  }
  CHECK(ledger->held == 0);
}

TEST_CASE("the memory limit fails a large run and not a small one") {
  Session session = *Session::create(load(kNetwork, {.memory_limit = 1 << 20}), {.threads = 1});
  const auto large = session.run({ones({1, 8, 40, 40})});
  REQUIRE_FALSE(large.ok());
  CHECK(large.error().code == ErrorCode::OutOfMemory);
  CHECK(session.run({ones({1, 8, 4, 4})}).ok());
}

}  // namespace
}  // namespace minirt::test
