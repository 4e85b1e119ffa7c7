// What is particular to the float16 kernels. The other tests here hold them to their twins too.
#ifdef __aarch64__

#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "kernels/vector_support.h"
#include "reference/elementwise.h"
#include "simd/matrix_kernels.h"

namespace minirt::test {
namespace {

using kernels::Half;

const kernels::HalfKernels* const kHalf = kernels::supported_half_kernels();

std::vector<Half> every_half() {
  std::vector<Half> all;
  all.reserve(1 << 16);
  for (int bits = 0; bits < 1 << 16; ++bits) all.push_back(std::bit_cast<Half>(static_cast<std::uint16_t>(bits)));
  return all;
}

TEST_CASE("float16 widens exactly, and is rounded to as the plain conversion does" * doctest::skip(kHalf == nullptr)) {
  const std::vector<Half> all = every_half();
  std::vector<float> expected;
  expected.reserve(all.size());
  for (const Half each : all) expected.push_back(static_cast<float>(std::bit_cast<Float16>(each)));
  const Guarded<float> wide(std::ssize(all));
  kHalf->widen(all.data(), wide.data(), std::ssize(all) - 3);
  CHECK(difference(wide.values(), expected, 0) == "");

  // Ties, which lie between neighbours, and numbers beyond the range.
  std::vector<float> between = Random(0).reals(1003, -7e4, 7e4);
  for (std::size_t i = 1; i < all.size(); ++i) between.push_back((expected[i - 1] + expected[i]) / 2);
  const Guarded<Half> rounded(std::ssize(between));
  kHalf->round(between.data(), rounded.data(), std::ssize(between));
  CHECK(difference(rounded.values(), rounded_to<Half>(between), 0) == "");
}

TEST_CASE("functions of every float16 are within a few roundings" * doctest::skip(kHalf == nullptr)) {
  using kernels::UnaryOp;
  const std::vector<Half> x = every_half();
  std::vector<Half> y(x.size());
  // Four roundings of the result, and near zero an absolute error besides.
  constexpr double kRelative = 2e-3;
  constexpr double kLeastHalf = 0x1p-24;
  // Where e^-x overflows, from x = -10.75 on, a sigmoid of up to this much becomes 0.
  constexpr double kLostSigmoid = 2.2e-5;
  // Both slopes are rounded by 2^-12 of their size, and where the line meets zero they contribute 1/2.
  constexpr double kOffLine = 0x1p-13;
  const std::pair<kernels::Unary, double> functions[] = {{{UnaryOp::Sigmoid}, kLostSigmoid},
                                                         {{UnaryOp::Swish, 1}, 10.75 * kLostSigmoid},
                                                         {{UnaryOp::HardSigmoid, 0.2F, 0.5F}, kOffLine},
                                                         {{UnaryOp::HardSwish, 1.0F / 6, 0.5F}, 3 * kOffLine},
                                                         {{UnaryOp::LeakyRelu, 0.01F}, kLeastHalf},
                                                         {{UnaryOp::Clip, -3e38F, 6}, 0},
                                                         {{UnaryOp::Gelu}, 1e-6},  // That of its float32 kernel.
                                                         {{UnaryOp::Log}, 0}};
  for (const auto& [function, absolute] : functions) {
    kHalf->vector.unary(function, x.data(), 0, y.data(), 0, 1, std::ssize(x));
    for (std::size_t i = 0; i < x.size(); ++i) {
      const auto want = static_cast<float>(Float16(kernels::reference::unary(function, x[i])));
      const float got = y[i];
      if (got == want || (std::isnan(got) && std::isnan(want))) continue;
      if (!(std::abs(got - want) <= (kRelative * std::abs(want)) + absolute)) {
        FAIL("function ", static_cast<int>(function.op), " of ", float{x[i]}, " is ", got, ", not ", want);
      }
    }
  }
}

/// Inputs of 1 by weights of 0.1 in every place. A sum in float16 alone would be a tenth off, or stop at 256.
void check_long_sum(const kernels::ProductPlanOf<Half>& plan, int64_t terms, int64_t inputs, int64_t outputs) {
  INFO(std::string(plan.name));
  const Guarded<Half> x(std::vector<float>(inputs, 1));
  const Guarded<Half> weight(std::vector<float>(terms * plan.params.output_channels, 0.1F));
  const Guarded<Half> packed(plan.packed_size);
  const Guarded<Half> scratch(plan.scratch_size);
  const Guarded<Half> y(outputs);
  if (plan.pack != nullptr) plan.pack(plan, weight.data(), packed.data(), 0, plan.pack_tasks.count);
  plan.run(plan, {.x = x.data(), .weight = (plan.pack != nullptr ? packed : weight).data(), .y = y.data()},
           scratch.data(), 0, plan.tasks.count);
  // Like terms all round the same way. Half a unit in the last place for each of a register's 128 makes 2.3%, whatever
  // the depth. With equal results, this tolerance allows 2%.
  CHECK(difference(y.values(), std::vector<float>(outputs, 0.1F * terms), 1e-2) == "");
}

TEST_CASE("long sums of float16 do not stall, in any kernel" * doctest::skip(kHalf == nullptr)) {
  const auto product = [](int64_t rows, int64_t columns, int64_t depth, bool constant) {
    const kernels::MatMulParams params{rows, columns, depth, depth, columns, 1, 0, columns};
    check_long_sum(kHalf->matrix.plan_matmul(params, constant, 1), depth, rows * depth, rows * columns);
  };
  product(5, 9, 40000, true);
  product(1, 128, 4000, true);
  product(2, 33, 4000, false);
  product(5, 1, 40000, true);

  constexpr int64_t kTaps = 4000;
  const kernels::Window line{
      .width = {.input = kTaps, .kernel = kTaps}, .input_pixel_stride = 9, .output_pixel_stride = 9};
  kernels::Window column = line;
  column.height = {.input = kTaps / 5, .kernel = kTaps / 5};
  column.width = {.input = 5, .kernel = 5};
  for (const kernels::Window& window : {line, column}) {
    check_long_sum(kHalf->matrix.plan_conv(kernels::ConvMethod::Depthwise, {window, 9, 9, 9}, 1), kTaps, 9 * kTaps, 9);
  }

  const Guarded<Half> mean(9);
  const Guarded<Half> large(std::vector<float>(9 * kTaps, 6e4F));
  kHalf->vector.pool({kernels::PoolOp::Average, line, 9}, large.data(), mean.data(), 0, 1);
  CHECK(difference(mean.values(), std::vector<float>(9, 6e4F), kHalfTolerance) == "");
}

}  // namespace
}  // namespace minirt::test

#endif
