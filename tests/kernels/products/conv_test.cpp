// The SIMD convolutions against their plain twins.
#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "kernels/products/trial.h"

namespace minirt::kernels {
namespace {

void check_convs(const std::vector<ConvMethod>& methods, const ConvChoices& choices, int seeds) {
  const bool transposed = methods.front() == ConvMethod::Transposed;
  for (int seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const ConvParams params = random_conv(random, choices, transposed);
    const Trial trial(random, sizes_of(params), [&](const ProductData& data) {
      (transposed ? reference::conv_transpose : reference::conv)(params, data, 0,
                                                                 reference::output_pixel_count(params.window));
    });
    for_each_kernel_set([&](const auto& isa) {
      for (const ConvMethod method : methods) {
        const auto plan = isa.matrix.plan_conv(method, params, static_cast<int>(pick(random, {1, 2, 5})));
        INFO(std::string(plan.name), " on ", std::string(isa.name));
        REQUIRE(trial.difference_of(plan, random) == "");
      }
    });
  }
}

const std::vector<ConvMethod> kDirect = {ConvMethod::Panels, ConvMethod::Dots};

TEST_CASE("pointwise convolutions match their twin") {
  check_convs(kDirect,
              {.height = {18}, .width = {18}, .inputs = {1, 7, 16, 58}, .outputs = {1, 3, 8, 16, 24, 33, 58, 80, 116}},
              60);
}

TEST_CASE("2-D convolutions match their twin") {
  const AxisChoices axis{13, {1, 2, 3, 3, 5}, {1, 1, 2, 3}, {1, 1, 2}};
  check_convs(
      kDirect,
      {.height = axis, .width = axis, .groups = {1, 1, 3}, .inputs = {1, 3, 8, 35}, .outputs = {1, 2, 5, 16, 24, 67}},
      120);
}

TEST_CASE("convolutions deeper than a slice of weights match their twin") {
  const AxisChoices axis{4, {1, 3}, {1, 2}};
  check_convs(kDirect, {.height = axis, .width = axis, .inputs = {100, 333, 700}, .outputs = {3, 21, 70}}, 20);
}

TEST_CASE("convolutions whose taps lie mostly in the padding match their twin") {
  for (const int64_t dilation : {5, 12}) {
    const AxisChoices axis{9, {3}, {1}, {dilation}};
    check_convs(kDirect, {.height = axis, .width = axis, .inputs = {200, 390}, .outputs = {3, 21}}, 6);
  }
}

TEST_CASE("an input that lies right behind the scratch memory is not taken for padding") {
  for (const InstructionSet& isa : supported_instruction_sets()) {
    const ProductPlan plan = isa.matrix.plan_conv(ConvMethod::Panels, {.input_channels = 1, .output_channels = 1}, 1);
    alignas(64) float memory[64] = {};
    alignas(64) const float packed[16] = {3};
    memory[plan.scratch_size] = 2;
    float y = 0;
    plan.run(plan, {.x = memory + plan.scratch_size, .weight = packed, .y = &y}, memory, 0, plan.tasks.count);
    CHECK(y == 6);
  }
}

TEST_CASE("long 1-D convolutions match their twin") {
  check_convs(kDirect,
              {.width = {900, {16, 101, 400}, {1, 2, 64}, {1, 1, 3}}, .inputs = {1, 1, 2}, .outputs = {1, 4, 18}}, 30);
}

TEST_CASE("3-D convolutions match their twin") {
  const AxisChoices axis{6, {1, 2, 3}, {1, 2}, {1, 2}};
  check_convs(kDirect, {axis, axis, axis, {1, 2}, {1, 4, 17}, {2, 19}}, 40);
  check_convs({ConvMethod::Depthwise}, {axis, axis, axis, {3, 20}, {1}, {1}}, 20);
  check_convs({ConvMethod::Transposed}, {axis, axis, axis, {1, 2}, {1, 5}, {1, 7}}, 30);
}

TEST_CASE("convolutions without input channels give their epilogue of the bias") {
  const AxisChoices axis{5, {1, 3}};
  const ConvChoices choices{.height = axis, .width = axis, .inputs = {0}, .outputs = {1, 20}};
  check_convs(kDirect, choices, 8);
  check_convs({ConvMethod::Transposed}, choices, 8);
}

TEST_CASE("depthwise convolutions match their twin") {
  const std::vector<int64_t> channels = {2, 7, 8, 16, 24, 58};
  check_convs({ConvMethod::Depthwise},
              {.height = {9, {1, 3, 5}, {1, 2}, {1, 2}},
               .width = {30, {2, 3, 3, 5, 5, 7}, {1, 1, 2, 2, 3}, {1, 1, 1, 2, 5}},
               .groups = channels,
               .inputs = {1},
               .outputs = {1}},
              200);
  check_convs({ConvMethod::Depthwise},
              {.width = {1500, {3, 31}, {1, 2}, {1, 1, 64}}, .groups = channels, .inputs = {1}, .outputs = {1}}, 20);
}

TEST_CASE("strided depthwise convolutions match their twin on images that exceed the cache") {
  const AxisChoices axis{200, {3}, {2}};
  check_convs({ConvMethod::Depthwise},
              {.height = axis, .width = axis, .groups = {58, 80}, .inputs = {1}, .outputs = {1}}, 12);
}

TEST_CASE("Winograd convolutions match their twin") {
  const std::vector<ConvMethod> methods = {ConvMethod::Winograd2, ConvMethod::Winograd4};
  check_convs(methods, {.height = {26, {3}}, .width = {26, {3}}, .inputs = {16, 19, 32}, .outputs = {3, 16, 24, 70}},
              30);
  check_convs(methods, {.height = {6, {3}}, .width = {6, {3}}, .inputs = {350}, .outputs = {20, 130}}, 4);
}

TEST_CASE("Winograd convolutions of any kernel match their twin, along one axis or two and in groups") {
  const std::vector<ConvMethod> methods = {ConvMethod::Winograd2, ConvMethod::Winograd4};
  const AxisChoices suited{15, {3, 4, 5, 7}};
  const AxisChoices any{9, {1, 1, 2, 3, 5}, {1, 2}, {1, 2}};
  const std::vector<int64_t> inputs = {16, 21};
  const std::vector<int64_t> outputs = {3, 24, 37};
  check_convs(methods, {.height = suited, .width = suited, .inputs = inputs, .outputs = outputs}, 12);
  check_convs(methods, {.height = suited, .width = any, .inputs = inputs, .outputs = outputs}, 16);
  check_convs(methods, {.height = any, .width = suited, .inputs = inputs, .outputs = outputs}, 16);
  check_convs(methods, {.height = any, .width = suited, .groups = {2, 5}, .inputs = inputs, .outputs = outputs}, 8);
  check_convs(methods, {.height = {26, {3}}, .width = {26, {3}}, .groups = {3}, .inputs = inputs, .outputs = outputs},
              6);
  check_convs(methods, {.width = {400, {3, 11, 128}}, .inputs = inputs, .outputs = outputs}, 8);
  check_convs(methods, {{5, {1, 2, 3}, {1, 2}, {1, 2}}, {7, {1, 3}}, {7, {3, 5}}, {1}, inputs, outputs}, 12);
}

TEST_CASE("transposed convolutions match their twin") {
  const AxisChoices axis{12, {1, 2, 3, 4}, {1, 2, 2, 3}, {1, 1, 2}};
  check_convs({ConvMethod::Transposed},
              {.height = axis, .width = axis, .groups = {1, 1, 2}, .inputs = {1, 6, 17}, .outputs = {1, 3, 16, 37}},
              80);
  check_convs({ConvMethod::Transposed},
              {.height = axis, .width = axis, .groups = {1, 5, 21}, .inputs = {1}, .outputs = {1}}, 20);
  check_convs({ConvMethod::Transposed}, {.width = {100, {16, 64}, {4, 16}}, .inputs = {9, 330}, .outputs = {1, 2}}, 10);
}

}  // namespace
}  // namespace minirt::kernels
