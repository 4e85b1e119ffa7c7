// Which method a convolution gets, and how its work is shared out.
#include <doctest/doctest.h>

#include <cstdint>
#include <string>

#include "simd/dispatch.h"
#include "simd/matrix_kernels.h"

namespace minirt::kernels {
namespace {

ConvParams square_conv(int64_t side, int64_t inputs, int64_t outputs, int64_t groups = 1) {
  const WindowAxis axis{.input = side, .output = side, .kernel = 3, .pad_begin = 1, .pad_end = 1};
  return {.window = {.height = axis, .width = axis, .input_pixel_stride = inputs, .output_pixel_stride = outputs},
          .groups = groups,
          .input_channels = inputs,
          .output_channels = outputs,
          .allow_winograd = true};
}

TEST_CASE("a small layer with a single panel has work for every thread, unless it has too few rows") {
  for (const InstructionSet& isa : supported_instruction_sets()) {
    INFO(std::string(isa.name));
    const auto tasks = [&](int64_t side, int threads) {
      return isa.matrix.plan_conv(ConvMethod::Panels, square_conv(side, 16, 12), threads).tasks.count;
    };
    for (const int threads : {1, 2, 3, 4}) CHECK(tasks(10, threads) == threads);
    CHECK(tasks(4, 2) == 1);
  }
}

TEST_CASE("a convolution keeps its method until another would pay for its packing") {
  for (const InstructionSet& isa : supported_instruction_sets()) {
    INFO(std::string(isa.name));
    ConvHabit habit;
    const auto method_at = [&](int64_t side) {
      return isa.matrix.keep_or_change_method(square_conv(side, 512, 512), habit);
    };
    CHECK(method_at(8) == ConvMethod::Winograd2);
    for (int turn = 0; turn < 20; ++turn) {
      CHECK(method_at(1) == ConvMethod::Winograd2);
      CHECK(method_at(8) == ConvMethod::Winograd2);
    }
    CHECK(method_at(112) == ConvMethod::Winograd4);
    for (int turn = 0; turn < 20; ++turn) method_at(1);
    CHECK(habit.method == ConvMethod::Panels);
  }
}

TEST_CASE("each convolution gets the method that suits it") {
  for (const InstructionSet& isa : supported_instruction_sets()) {
    INFO(std::string(isa.name));
    const auto choose = isa.matrix.choose_conv_method;
    CHECK(choose(square_conv(56, 64, 64)) == ConvMethod::Winograd4);
    CHECK(choose(square_conv(8, 512, 512)) == ConvMethod::Winograd2);
    CHECK(choose(square_conv(56, 4096, 4096)) == ConvMethod::Panels);
    CHECK(choose(square_conv(1, 512, 512)) == ConvMethod::Panels);
    CHECK(choose(square_conv(56, 3, 64)) == ConvMethod::Panels);
    CHECK(choose(square_conv(56, 64, 64, 2)) == ConvMethod::Winograd4);
    CHECK(choose(square_conv(56, 64, 64, 16)) != ConvMethod::Winograd4);
    CHECK(choose(square_conv(56, 64, 64, 64)) == ConvMethod::Depthwise);
    CHECK(choose(square_conv(56, 128, 1)) == ConvMethod::Dots);
    CHECK(choose(square_conv(56, 3, 1)) == ConvMethod::Dots);
    CHECK(choose(square_conv(56, 3, 6)) == ConvMethod::Panels);
    CHECK(isa.matrix.prefers_repeated_inputs(square_conv(56, 32, 64, 32)));
    CHECK_FALSE(isa.matrix.prefers_repeated_inputs(square_conv(56, 1, 2)));

    ConvParams sequence = square_conv(500, 128, 128);
    sequence.window.height = {};
    sequence.window.width.kernel = 5;
    CHECK(choose(sequence) == ConvMethod::Winograd4);
    // Along one axis large weights are not worth their memory, so one format serves every length.
    ConvParams wide = sequence;
    wide.input_channels = wide.output_channels = wide.window.input_pixel_stride = wide.window.output_pixel_stride = 512;
    CHECK(choose(wide) == ConvMethod::Panels);
    CHECK_FALSE(isa.matrix.plan_conv(ConvMethod::Panels, wide, 1).format_depends_on_shape);
    sequence.window.width.dilation = 2;
    CHECK(choose(sequence) == ConvMethod::Panels);

    ConvParams exact = square_conv(56, 64, 64);
    CHECK(isa.matrix.plan_conv(ConvMethod::Panels, exact, 1).format_depends_on_shape);
    exact.allow_winograd = false;
    CHECK(choose(exact) == ConvMethod::Panels);
    CHECK_FALSE(isa.matrix.plan_conv(ConvMethod::Panels, exact, 1).format_depends_on_shape);
  }
}

}  // namespace
}  // namespace minirt::kernels
