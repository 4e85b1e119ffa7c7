// What a run allocates, and what a model holds.

#include <doctest/doctest.h>

#include <algorithm>

#include "heap.h"
#include "ir/failure.h"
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

/// After a run at the largest shape, and one at the smallest.
long allocations_at_new_shapes(std::string_view graph, const std::vector<Shape>& shapes) {
  Session session = *Session::create(load(graph, {.allocator = std::make_shared<Ledger>()}), {.threads = 2});
  std::vector<Tensor> inputs;
  inputs.reserve(shapes.size());
  for (const Shape& shape : shapes) inputs.push_back(ones(shape));
  long before = 0;
  bool all_ran = true;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (i == 2) before = heap.calls;
    all_ran = session.set_input(0, inputs[i]) && session.run() && all_ran;
  }
  const long later = heap.calls - before;
  CHECK(all_ran);
  return later;
}

TEST_CASE("nor does a run at a new shape that needs no more memory") {
  CHECK(allocations_at_new_shapes(kNetwork, {{2, 8, 7, 7}, {2, 8, 4, 4}, {2, 8, 5, 6}, {2, 8, 6, 5}}) == 0);
  const std::vector<Shape> lengths{{2, 8, 41}, {2, 8, 10}, {2, 8, 33}, {2, 8, 11}, {2, 8, 37}};
  for (const char* body : {
           "y = LayerNormalization(x, float32[1]{2}, axis=1)",
           "y = InstanceNormalization(x, float32[8]{2}, float32[8]{1})",
           "y = ReduceL2(x, int64[2]{0,2})",
           "y = Pad(x, int64[6]{0,1,2,0,1,2}, mode=\"reflect\")",
           "y = CumSum(x, int64[]{2}, exclusive=1)",
           "y = Trilu(x)",
           "y, _ = TopK(x, int64[1]{3})",
           "y = Hardmax(x)",
           "y = Einsum(x, x, equation=\"bct,bcu->btu\")",
           "t = Transpose(x, perm=[0,2,1]); y = Attention(t, t, t, q_num_heads=2, kv_num_heads=2, is_causal=1)",
           "t = Transpose(x, perm=[2,0,1]); y = LSTM(t, float32[1,16,8]{0.1}, float32[1,16,4]{0.1}, hidden_size=4)",
           "c = ConvTranspose(x, float32[8,4,4]{0.1}, strides=[2]); y = AveragePool(c, kernel_shape=[3])",
           "q, s, z = DynamicQuantizeLinear(x); y = MatMulInteger(int8[3,8]{2}, q, _, z)",
           "q = QuantizeLinear(x, float32[]{0.1}); y = ConvInteger(q, int8[4,8,3]{1})",
           "s = Shape(x); n = Gather(s, int64[]{2}); r = Range(int64[]{0}, n, int64[]{1}); y = Gather(x, r, axis=2)",
           "i = NonZero(x); t = Transpose(i); y = GatherND(x, t)",
           "a = Sigmoid(x); b = Mul(a, x); c = Sub(b, a); d = Div(c, x); y = Where(bool[1]{1}, d, x)",
           "signals = Reshape(x, int64[3]{16,-1,1}); y = STFT(signals, int64[]{2}, _, int64[]{4})",
       }) {
    INFO(std::string(body));
    CHECK(allocations_at_new_shapes(ir::text("input x: float32[2,8,?]; ", body, "; output y"), lengths) == 0);
  }
}

/// One layer of a decoder, with a mask and positions that follow from the length of its cache.
constexpr std::string_view kDecoder = R"(
  input token: int64[1,?]; input past: float32[1,2,?,8]
  const words: float32[50,16] = random; const places: float32[5000,16] = random; const w: float32[16,16] = random
  seen = Shape(past, start=2, end=3); fresh = Shape(token, start=1); total = Add(seen, fresh)
  e = Gather(words, token); p = Slice(places, seen, total); x = Add(e, p); m = MatMul(x, w)
  heads = Reshape(m, int64[4]{1,-1,2,8}); q = Transpose(heads, perm=[0,2,1,3]); present = Concat(past, q, axis=2)
  mask = ConstantOfShape(total); k = Transpose(present, perm=[0,1,3,2]); s = MatMul(q, k); b = Add(s, mask)
  shares = Softmax(b); y = MatMul(shares, present)
  output y, present
)";

TEST_CASE("a decoder with a carried cache allocates only as that doubles") {
  Session session = *Session::create(load(kDecoder, {.allocator = std::make_shared<Ledger>()}), {.threads = 2});
  REQUIRE(session.carry("present", "past").ok());
  REQUIRE(session.set_input("past", ones({1, 2, 0, 8})).ok());
  REQUIRE(session.set_input("token", *Tensor::zeros(DType::Int64, {1, 1})).ok());
  // How many of the steps from each power of two to the next allocate anything.
  for (int first = 1; first <= 1024; first *= 2) {
    int allocating = 0;
    bool all_ran = true;
    for (int step = 0; step < first; ++step) {
      const long before = heap.calls;
      all_ran = session.run() && all_ran;
      allocating += heap.calls > before ? 1 : 0;
    }
    REQUIRE(all_ran);
    CHECK(allocating <= 4);
  }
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

TEST_CASE("narrow weights take no more memory than in the file, and new shapes allocate nothing for them") {
  constexpr std::size_t kElements = std::size_t{1024} * 1024;
  struct Case {
    std::size_t bytes;
    const char* graph;
  };
  // Folding the Neg makes the weight under the ledger, which then holds it twice while it is packed.
  for (const auto& [bytes, body] : {
           Case{2, "const n: float16[1024,1024] = random; h = Neg(n); w = Cast(h, to=1); y = MatMul(x, w)"},
           Case{2, "const n: bfloat16[1024,1024] = random; w = Neg(n); h = Cast(x, to=16); y = Gemm(h, w, transB=1)"},
           Case{1,
                "const n: int8[1024,1024] = random(-99, 99); q = Neg(n); const s: float32[1024] = random;"
                "d = DequantizeLinear(q, s, axis=0); w = Transpose(d); y = MatMul(x, w)"},
           Case{2,
                "const n: float16[1024,1024,1] = random; h = Neg(n); w = Cast(h, to=1);"
                "u = Unsqueeze(x, int64[1]{2}); y = Conv(u, w)"},
           Case{2, "const n: float16[1024,1024] = random; t = Neg(n); i = ArgMax(x, axis=1); y = Gather(t, i)"},
           Case{1,
                "const n: int8[1024,1024] = random(-99, 99); q = Neg(n); const s: float32[1024] = random;"
                "t = DequantizeLinear(q, s, axis=0); i = ArgMax(x, axis=1); y = Gather(t, i)"},
       }) {
    const std::string graph = ir::text("input x: float32[?,1024]; ", body, "; output y");
    INFO(graph);
    const auto ledger = std::make_shared<Ledger>();
    Session session = *Session::create(load(graph, {.allocator = ledger}), {.threads = 1});
    for (const std::int64_t rows : {1, 4, 14}) CHECK(session.run({ones({rows, 1024})}).ok());
    CHECK(ledger->held >= bytes * kElements);
    CHECK(ledger->held < bytes * kElements * 8 / 5);
    CHECK(allocations_at_new_shapes(graph, {{20, 1024}, {2, 1024}, {3, 1024}, {17, 1024}}) == 0);
  }
}

TEST_CASE("a model of narrow weights loads and runs within little more than their size") {
  constexpr int kLayers = 8;
  std::string graph = "input t0: float32[2,512]\n";
  for (int i = 0; i < kLayers; ++i) {
    graph += ir::text("const h", i, ": float16[512,512] = random; w", i, " = Cast(h", i, ", to=1); t", i + 1,
                      " = MatMul(t", i, ", w", i, ")\n");
  }
  graph += ir::text("output t", kLayers);
  ModelOptions options{.memory_limit = (kLayers + 2) * 512 * 512 * 2};
  CHECK(Session::create(load(graph, options), {.threads = 1})->run({ones({2, 512})}).ok());
  options.skipped_passes = {"keep_weights_narrow"};
  CHECK_THROWS_AS(
      run(load(graph, options), {ir::Tensor::from_doubles(DType::Float32, {2, 512}, std::vector(1024, 1.0))}),
      ir::Failure);
}

TEST_CASE("memory stays flat through 10,000 shapes") {
  const Model model = load(R"(
    input x: float32[?,2,?]; const w: float32[2,2,1] = random
    c = Conv(x, w); g = GlobalMaxPool(c); y = NonZero(g); output y)",
                           {.allocator = std::make_shared<Ledger>()});
  Session session = *Session::create(model, {.threads = 1});
  Tensor largest = ones({100, 2, 100});
  bool all_ran = true;
  long after_200_shapes = 0;
  long most = 0;
  for (int shape = 0; shape < 10'000; ++shape) {
    const Shape lengths{100 - (shape % 100), 2, 100 - (shape / 100)};
    all_ran = session.set_input(0, *Tensor::borrow(DType::Float32, lengths, largest.raw_data())) && all_ran;
    all_ran = session.run() && all_ran;
    if (shape == 199) after_200_shapes = heap.held;
    // A length of 1 in the last axis has a selection of its own.
    if (lengths[2] > 1) most = std::max<long>(most, heap.held);
  }
  CHECK(all_ran);
  CHECK(most == after_200_shapes);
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

TEST_CASE("what earlier runs have left does not keep a later one from fitting") {
  // Each input has a large result of its own.
  const Model model = load(R"(
    input a: float32[?]; input b: float32[?]
    x = Tile(a, int64[1]{100}); y = Tile(b, int64[1]{100}); output x, y)",
                           {.memory_limit = 1 << 20});
  Session session = *Session::create(model, {.threads = 1});
  CHECK(session.run({ones({2000}), ones({2})}).ok());
  CHECK(session.run({ones({2}), ones({2000})}).ok());
  CHECK_FALSE(session.run({ones({2000}), ones({2000})}).ok());
  CHECK(Session::create(model)->run({ones({2000}), ones({2})}).ok());
}

TEST_CASE("plans, tables and sequences count against the memory limit") {
  const auto fits = [](const std::string& graph, const Shape& shape) {
    return Session::create(load(graph, {.optimize = false, .memory_limit = 1 << 20}))->run({ones(shape)}).ok();
  };
  const auto chain = [](int length) {
    std::string graph = "input t0: float32[1]\n";
    for (int i = 0; i < length; ++i) graph += ir::text("t", i + 1, " = Sin(t", i, ")\n");
    return graph + ir::text("output t", length);
  };
  CHECK(fits(chain(10), {1}));
  CHECK_FALSE(fits(chain(1000), {1}));

  const std::string split = "input x: float32[?]; s = SplitToSequence(x); y = SequenceLength(s); output y";
  CHECK(fits(split, {100}));
  CHECK_FALSE(fits(split, {10'000}));

  const std::string resize =
      "input x: float32[1,1,?]; y = Resize(x, _, float32[3]{1,1,1000}, mode=\"cubic\"); output y";
  CHECK(fits(resize, {1, 1, 4}));
  CHECK_FALSE(fits(resize, {1, 1, 40}));
}

}  // namespace
}  // namespace minirt::test
