// Strides, and the arena.

#include "core/layout.h"

#include <doctest/doctest.h>

#include "core/operand.h"
#include "core/reshaping.h"
#include "execute/arena.h"
#include "support/numbers.h"

namespace minirt::runtime {
namespace {

std::string show(const std::optional<Dims>& dims) { return dims ? ir::text(*dims) : "none"; }

TEST_CASE("a layout admits gaps only where it says") {
  const Shape image{2, 3, 4, 5};
  const Strides packed{60, 1, 15, 3};
  const Strides in_a_concat{160, 1, 40, 8};
  const Strides cropped{160, 1, 40, 3};
  CHECK(Layout::channels_last(4, Gaps::None).admits(image, packed));
  CHECK_FALSE(Layout::channels_last(4, Gaps::None).admits(image, in_a_concat));
  CHECK(Layout::channels_last(4).admits(image, in_a_concat));
  CHECK_FALSE(Layout::channels_last(4).admits(image, cropped));
  CHECK(Layout::channels_last(4, Gaps::OutsideRows).admits(image, cropped));
  CHECK_FALSE(Layout::dense(4, Gaps::OutsideRows).admits(image, packed));
  CHECK_FALSE(Layout::channels_last(4).admits(image, {0, 1, 0, 0}));
}

TEST_CASE("axes of length 1 fit any order") {
  CHECK(Layout::channels_last(4).admits({2, 1, 4, 5}, packed_strides({2, 1, 4, 5})));
  CHECK(Layout::channels_last(4).admits({2, 3, 1, 1}, packed_strides({2, 3, 1, 1})));
  CHECK(show(memory_order({2, 3, 1, 1}, {3, 1, 3, 3})) == "[0,1,2,3]");
  CHECK(show(memory_order({1, 3, 1, 5}, {1, 1, 1, 3})) == "[0,2,3,1]");
  CHECK(show(memory_order({2, 3, 4}, {1, 2, 6})) == "[2,1,0]");
}

TEST_CASE("a reshape is a view unless it merges axes that lie apart") {
  const Shape image{1, 6, 4, 5};
  const Strides channels_last{120, 1, 30, 6};
  CHECK(show(reshaped_strides(image, channels_last, {6, 20})) == "[1,6]");
  CHECK(show(reshaped_strides(image, channels_last, {2, 3, 10, 2})) == "[3,1,12,6]");
  CHECK(show(reshaped_strides(image, channels_last, {24, 5})) == "none");
  CHECK(show(reshaped_strides({}, {}, {1, 1})) == "[1,1]");
  CHECK(show(reshaped_strides({4, 6}, {0, 0}, {3, 8})) == "[0,0]");
}

TEST_CASE("a channel shuffle is copied channels-last") {
  CHECK(show(order_for_reshape({1, 3, 2, 4, 5}, {120, 1, 3, 30, 6}, {1, 6, 4, 5})) == "[3,4,0,1,2]");
}

TEST_CASE("loops merge where all operands allow it") {
  const Operand y{{DType::Float32, 0}, {2, 3, 4, 5}, {60, 1, 15, 3}};
  const Operand per_channel = Operand{{DType::Float32, 1}, {3, 1, 1}, {1, 1, 1}}.broadcast_to(y.shape);
  CHECK(loops_over({y, y}).depth == 1);
  const kernels::LoopNest loops = loops_over({y, y, per_channel});
  REQUIRE(loops.depth == 2);
  CHECK(ir::text(Dims{loops.extent[0], loops.extent[1], loops.stride[2][0], loops.stride[2][1]}) == "[40,3,0,1]");
}

TEST_CASE("a chain of tensors needs room for two") {
  std::vector<Lifetime> chain;
  chain.reserve(10);
  for (int step = 0; step < 10; ++step) chain.push_back({1000, step, step + 1});
  CHECK(lay_out_arena(chain, 64).bytes == 2048);
}

TEST_CASE("buffers that are alive together never overlap") {
  test::Random random(7);
  for (const int count : {300, 2100}) {
    std::vector<Lifetime> buffers;
    for (int i = 0; i < count; ++i) {
      const auto first = static_cast<int>(random.integer(0, count));
      buffers.push_back(
          {static_cast<std::size_t>(random.integer(0, 5000)), first, first + static_cast<int>(random.integer(0, 9))});
    }
    const ArenaLayout layout = lay_out_arena(buffers, 64);
    int faults = 0;
    for (int i = 0; i < count; ++i) {
      faults += static_cast<int>(layout.offsets[i] % 64 != 0 || layout.offsets[i] + buffers[i].bytes > layout.bytes);
      for (int j = 0; j < i; ++j) {
        const bool together =
            buffers[i].first_step <= buffers[j].last_step && buffers[j].first_step <= buffers[i].last_step;
        const bool apart = layout.offsets[i] + buffers[i].bytes <= layout.offsets[j] ||
                           layout.offsets[j] + buffers[j].bytes <= layout.offsets[i];
        faults += static_cast<int>(together && !apart);
      }
    }
    CHECK(faults == 0);
    CHECK(layout.bytes < 100'000);
  }
}

}  // namespace
}  // namespace minirt::runtime
