// Which forms of its weights a model keeps.
#include "core/weight_store.h"

#include <doctest/doctest.h>

#include <atomic>
#include <thread>

#include "api/internals.h"
#include "api/load/loaded_model.h"
#include "support/run.h"
#include "support/scratch.h"

namespace minirt::test {
namespace {

using runtime::Constant;
using runtime::WeightStore;

constexpr std::int64_t kFormBytes = 100'000;

std::shared_ptr<Constant> small_source() { return std::make_shared<Constant>(parse_tensor("float32[4]{1}")); }

std::shared_ptr<Constant> ask(WeightStore& store, const std::shared_ptr<Constant>& source, int format) {
  return store.derive(source, {.format = runtime::short_text(format)},
                      [](const ir::Tensor& /*elements*/) { return ir::Tensor(DType::UInt8, {kFormBytes}); });
}

TEST_CASE("spare forms go in the order in which they were last asked for, and held ones stay") {
  WeightStore store(nullptr, 2 * kFormBytes);
  const auto source = small_source();
  const auto held = ask(store, source, 0);
  std::vector<std::weak_ptr<Constant>> forms;
  for (int format = 1; format <= 4; ++format) forms.emplace_back(ask(store, source, format));
  CHECK(ask(store, source, 1) == forms[0].lock());
  store.settle();
  CHECK_FALSE(forms[0].expired());
  CHECK(forms[1].expired());
  CHECK(forms[2].expired());
  CHECK_FALSE(forms[3].expired());
  CHECK(ask(store, source, 0) == held);
  CHECK(ask(store, source, 2)->size() == kFormBytes);
}

TEST_CASE("a form stays while it cannot be made again, or a form of it is held") {
  WeightStore store;
  const auto released = small_source();
  const std::weak_ptr<Constant> last_copy = ask(store, released, 0);
  released->release_source();
  const auto source = small_source();
  const std::weak_ptr<Constant> middle = ask(store, source, 0);
  auto end = ask(store, middle.lock(), 0);

  store.free_spare();
  CHECK_FALSE(last_copy.expired());
  CHECK_FALSE(middle.expired());
  end.reset();
  store.free_spare();
  CHECK(middle.expired());
}

TEST_CASE("spare forms are freed before the memory limit refuses, on any thread") {
  const auto budget = ir::make_memory_budget(nullptr, (9 * kFormBytes) / 2);
  const auto store = std::make_shared<WeightStore>();
  ir::set_spare_memory(*budget, store);
  const auto source = small_source();
  std::atomic<int> made = 0;
  const auto ask_for_many = [&] {
    const ir::MemoryScope scope(budget);
    for (int format = 0; format < 200; ++format) made += ask(*store, source, format) ? 1 : 0;
  };
  std::thread other(ask_for_many);
  ask_for_many();
  other.join();
  CHECK(made == 400);

  const ir::MemoryScope scope(budget);
  const auto held = ask(*store, source, 0);
  CHECK(ir::allocate_block(3 * kFormBytes) != nullptr);
  check_fails([] { ir::allocate_block(4 * kFormBytes); }, "memory limit");
}

TEST_CASE("what one Session has packed does not keep another from fitting") {
  // The source and its plain form take 2.4 MB each, and that for large images 9.4 MB.
  constexpr std::string_view kGraph = R"(
    input x: float32[1,256,?,?]
    const w: float32[256,256,3,3] = random
    y = Conv(x, w, pads=[1,1,1,1])
    output y
  )";
  const Model model = load(kGraph, {.memory_limit = 20'000'000});
  const Tensors large = {parse_tensor("float32[1,256,28,28] random")};
  const Tensors small = {parse_tensor("float32[1,256,1,1] random")};
  const ir::Tensor first = run(model, large)[0].clone();
  run(model, small);
  {
    const ir::MemoryScope scope(Internals::loaded(model).budget());
    CHECK(ir::allocate_block(17'000'000) != nullptr);
  }
  CHECK(run(model, large)[0] == first);
}

}  // namespace
}  // namespace minirt::test
