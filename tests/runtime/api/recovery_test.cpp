// Running out of memory at every allocation in turn.

#include <doctest/doctest.h>

#include <climits>
#include <optional>
#include <utility>

#include "api/internals.h"
#include "heap.h"
#include "onnx/export.h"
#include "support/run.h"

// LeakSanitizer's switches, which are null in a build without it.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" [[gnu::weak]] void __lsan_disable();
extern "C" [[gnu::weak]] void __lsan_enable();
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

namespace minirt::test {
namespace {

/// It packs a weight, waits for a size and a condition, loops, and holds a sequence.
constexpr std::string_view kEverything = R"(
  input x: float32[1,2,?,3]
  const w: float32[4,2,3,3] = random
  c = Conv(x, w, pads=[1,1,1,1]); r = Relu(c); i = NonZero(r); f = Cast(i, to=1); s = ReduceSum(f, keepdims=0)
  positive = Greater(s, float32[]{0})
  b = If(positive, then_branch={ t = Neg(f); output t }, else_branch={ output f })
  all = Loop(int64[]{2}, _, body={ input n: int64[]; input on: bool[]; d = Add(b, b); output on, d })
  parts = SplitToSequence(all); y = ConcatFromSequence(parts, axis=0)
  output y
)";

/// Memory may come back at once, or stay exhausted while the failure is reported.
enum class Shortage : std::uint8_t { Brief, Lasting };

/// Calls `call` while operator new fails at its allocation number `skipped`. False if it makes fewer than that.
bool call_with_failure(long skipped, Shortage shortage, ir::FunctionRef<void()> call) {
  heap.first_failing = heap.calls + skipped;
  heap.last_failing = shortage == Shortage::Brief ? heap.first_failing.load() : LONG_MAX;
  call();
  heap.last_failing = -1;
  return heap.calls > heap.first_failing;
}

void check_ok_or_out_of_memory(const Status& status) {
  if (!status) CHECK_MESSAGE(status.error().code == ErrorCode::OutOfMemory, status.error().message);
}

void check_gives(Session& session, const Tensor& input, const ir::Tensor& expected) {
  CHECK(difference(run(session, {Internals::to_ir(input)}).at(0), expected) == "");
}

TEST_CASE("a Session works again after any one of its tensors could not be allocated") {
  const Tensor input = ones({1, 2, 3, 3});
  const ir::Tensor expected = run(load(kEverything), {Internals::to_ir(input)}).at(0);
  long skipped = 0;
  for (bool reached = true; reached; ++skipped) {
    const auto ledger = std::make_shared<Ledger>();
    Session session = *Session::create(load(kEverything, {.allocator = ledger}), {.threads = 1});
    ledger->failing_call = ledger->calls + skipped;
    const auto result = session.run({input});
    reached = ledger->calls > std::exchange(ledger->failing_call, -1);
    CHECK(result.ok() != reached);
    check_ok_or_out_of_memory(result);
    check_gives(session, input, expected);
  }
  CHECK(skipped > 10);
}

TEST_CASE("a Session works again after any call of operator new has failed, and leaks nothing") {
  const Tensor input = ones({1, 2, 3, 3});
  const ir::Model graph = parse_model(kEverything);
  const ir::Tensor expected = run(load(graph.clone()), {Internals::to_ir(input)}).at(0);
  const long held_before = heap.held;
  long skipped = 0;
  for (bool reached = true; reached; ++skipped) {
    const Model model = load(graph.clone(), {.optimize = false});
    Session session = *Session::create(model, {.threads = 1});
    REQUIRE(session.set_input(0, input).ok());
    for (const Shortage shortage : {Shortage::Brief, Shortage::Lasting}) {
      Status status;
      // The second failure falls on what the first has left of the plan.
      const bool failed = call_with_failure(skipped, shortage, [&] { status = session.run(); });
      if (shortage == Shortage::Brief) reached = failed;
      check_ok_or_out_of_memory(status);
    }
    check_gives(session, input, expected);
  }
  CHECK(skipped > 100);
  CHECK(heap.held == held_before);
}

TEST_CASE("loading reports any failed call of operator new") {
  ir::Model graph = parse_model(R"(
    input x: float32[1,1,2,2]; const w: float32[1,1,1,1] = random
    n = Neg(w); c = Conv(x, n); r = Relu(c); y = Plugin(r, name="Requant"); output y)");
  graph.graph->nodes().back().attributes.set({"info", R"({"scale": 4, "shift": 1, "unused": [{"a": []}]})"});
  const std::string bytes = onnx::export_bytes(graph);
  const Tensor input = ones({1, 1, 2, 2});
  const ir::Tensor expected = run(load(std::move(graph)), {Internals::to_ir(input)}).at(0);
  // protobuf loses the message that it is adding to a list when operator new throws.
  if (__lsan_disable != nullptr) __lsan_disable();
  for (const Shortage shortage : {Shortage::Brief, Shortage::Lasting}) {
    long skipped = 0;
    for (bool reached = true; reached; ++skipped) {
      std::optional<Result<Model>> model;
      reached =
          call_with_failure(skipped, shortage, [&] { model = Model::load_from_memory(bytes.data(), bytes.size()); });
      check_ok_or_out_of_memory(*model);
      if (!model->ok()) continue;
      Session session = *Session::create(**model, {.threads = 1});
      check_gives(session, input, expected);
    }
    CHECK(skipped > 100);
  }
  if (__lsan_enable != nullptr) __lsan_enable();
}

}  // namespace
}  // namespace minirt::test
