// What a run allocates, and what a model holds.

#include <doctest/doctest.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "ir/text.h"
#include "support/run.h"

namespace {

std::atomic<long> heap_allocations = 0;

void* counted(void* block) {
  ++heap_allocations;
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void* aligned_block(std::size_t bytes, std::align_val_t alignment) {
  void* block = nullptr;
  return posix_memalign(&block, static_cast<std::size_t>(alignment), bytes + 1) == 0 ? block : nullptr;
}

}  // namespace

// The other forms of new and delete call these.
void* operator new(std::size_t bytes) { return counted(std::malloc(bytes + 1)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) { return counted(aligned_block(bytes, alignment)); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept { std::free(block); }

namespace minirt::test {
namespace {

/// Takes its blocks from operator new, so that they are counted too.
class Ledger final : public Allocator {
 public:
  void* allocate(std::size_t bytes) noexcept override {
    if (calls++ == failing_call) return nullptr;
    held += bytes;
    return ::operator new(bytes, std::align_val_t{kAlignment});
  }

  void deallocate(void* block, std::size_t bytes) noexcept override {
    held -= bytes;
    ::operator delete(block, std::align_val_t{kAlignment});
  }

  std::atomic<std::size_t> held = 0;
  std::atomic<long> calls = 0;
  long failing_call = -1;
};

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

Tensor ones(const Shape& shape) {
  Tensor tensor = *Tensor::zeros(DType::Float32, shape);
  std::fill_n(tensor.data<float>(), tensor.size(), 1.0F);
  return tensor;
}

/// Once each input has been seen.
long allocations_in_later_runs(std::string_view graph, const std::vector<Tensor>& inputs) {
  Session session = *Session::create(load(graph, {.allocator = std::make_shared<Ledger>()}), {.threads = 2});
  const long before_any = heap_allocations;
  long before_later = 0;
  bool all_ran = true;
  for (int round = 0; round < 3; ++round) {
    if (round == 1) before_later = heap_allocations;
    for (const Tensor& input : inputs) all_ran = session.set_input(0, input) && session.run() && all_ran;
  }
  const long later = heap_allocations - before_later;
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
    if (step == 2) before = heap_allocations;
    all_ran = session.run() && session.set_input(0, session.outputs()[0]) && all_ran;
  }
  CHECK(heap_allocations == before);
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

TEST_CASE("a Session works again after any one allocation has failed") {
  const Tensor input = ones({1, 8, 6, 6});
  const Tensors expected = run(load(kNetwork), {parse_tensor("float32[1,8,6,6]{1}")});
  int failures = 0;
  for (bool failed = true; failed; failures += static_cast<int>(failed)) {
    const auto ledger = std::make_shared<Ledger>();
    Session session = *Session::create(load(kNetwork, {.allocator = ledger}), {.threads = 1});
    ledger->failing_call = ledger->calls + failures;
    const auto result = session.run({input});
    failed = !result;
    if (failed) CHECK(result.error().code == ErrorCode::OutOfMemory);
    ledger->failing_call = -1;
    CHECK(difference(run(session, {parse_tensor("float32[1,8,6,6]{1}")})[0], expected[0]) == "");
  }
  CHECK(failures >= 3);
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
