// Products whose weights stay 16 or 8 bits wide, against the plain twins on widened ones.
#include "reference/narrow_weights.h"

#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "kernels/products/trial.h"
#include "minirt/float16.hpp"

namespace minirt::kernels {
namespace {

// Seeded weights of 16 or 8 bits, which end where readable memory does.
class NarrowWeights {
 public:
  NarrowWeights(Random& random, int64_t columns, int64_t count, int64_t column_stride)
      : scales_(random.reals(columns, -0.002F, 0.002F)), memory_((count / 2) + 1), widened_(count) {
    using Code = WeightCoding::Code;
    const auto code = static_cast<Code>(random.integer(0, 3));
    const int64_t size = code >= Code::Int8 ? 1 : 2;
    const int64_t least = code == Code::Int8 ? -128 : 0;
    Floats zero_points(columns);
    for (float& zero_point : zero_points) zero_point = static_cast<float>(random.integer(least, least + 255));
    zero_points_.emplace(zero_points);
    coding_ = {code, scales_.data(), zero_points_->data()};
    if (size == 1) coding_.dropped_bits = static_cast<int>(pick(random, {0, 0, kDroppedByFloat16, kDroppedByBFloat16}));
    for (int64_t j = 0; j < columns && coding_.dropped_bits == kDroppedByFloat16; ++j) {
      scales_.data()[j] = static_cast<float>(Float16(scales_.data()[j]));
    }
    codes_ = reinterpret_cast<std::uint8_t*>(memory_.data() + (count / 2) + 1) - (count * size);
    for (int64_t i = 0; i < count; ++i) {
      const float real = random.real(-0.2F, 0.2F);
      std::uint16_t bits = code == Code::Float16 ? Float16(real).bits : BFloat16(real).bits;
      if (size == 1) bits = static_cast<std::uint16_t>(random.integer(0, 255));
      std::memcpy(codes_ + (i * size), &bits, size);
    }
    reference::widen_weights(coding_, codes_, count, column_stride, columns, widened_.data());
  }

  const WeightCoding& coding() const { return coding_; }
  const float* codes() const { return reinterpret_cast<const float*>(codes_); }
  const float* widened() const { return widened_.data(); }

 private:
  GuardedFloats scales_, memory_;
  std::optional<GuardedFloats> zero_points_;
  Floats widened_;
  WeightCoding coding_;
  std::uint8_t* codes_;
};

void check_narrow(const InstructionSet& isa, ProductPlan plan, const NarrowWeights& weights, const Trial& trial,
                  Random& random) {
  INFO(std::string(isa.name), " with code ", static_cast<int>(weights.coding().code));
  isa.matrix.keep_weights_narrow(plan, weights.coding(), static_cast<int>(pick(random, {1, 2, 5})));
  REQUIRE(plan.coding == &weights.coding());
  REQUIRE(trial.difference_of(plan, random, weights.codes()) == "");
}

TEST_CASE("matrix products with narrow weights match their twin on the widened ones") {
  for (int seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    MatMulParams params = random_matmul(random);
    params.columns = params.y_row_stride = params.residual_row_stride = pick(random, {16, 31, 64, 100, 197, 260});
    params.depth = params.x_row_stride = pick(random, {1, 2, 15, 77, 130, 401});
    const bool transposed = random.chance(0.5F);
    params.weight_depth_stride = transposed ? 1 : params.columns;
    params.weight_column_stride = transposed ? params.depth : 1;
    const NarrowWeights weights(random, params.columns, params.columns * params.depth, params.weight_column_stride);
    const Trial trial(random, sizes_of(params), [&](ProductData data) {
      data.weight = weights.widened();
      reference::matmul(params, data, 0, params.rows);
    });
    for (const InstructionSet& isa : supported_instruction_sets()) {
      check_narrow(isa, isa.matrix.plan_matmul(params, true, 1), weights, trial, random);
    }
  }
}

TEST_CASE("convolutions with narrow weights match their twin on the widened ones") {
  const AxisChoices axis{5, {1, 2, 3}, {1, 2}, {1, 1, 3}};
  const ConvChoices choices{
      .height = axis, .width = axis, .groups = {1, 1, 3}, .inputs = {3, 35, 110}, .outputs = {5, 64, 99}};
  for (int seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const ConvParams params = random_conv(random, choices, false);
    const Trial::Sizes sizes = sizes_of(params);
    const NarrowWeights weights(random, params.output_channels, sizes.weight, sizes.depth);
    const Trial trial(random, sizes, [&](ProductData data) {
      data.weight = weights.widened();
      reference::conv(params, data, 0, reference::output_pixel_count(params.window));
    });
    for (const InstructionSet& isa : supported_instruction_sets()) {
      check_narrow(isa, isa.matrix.plan_conv(ConvMethod::Panels, params, 1), weights, trial, random);
    }
  }
}

TEST_CASE("every half float and every byte widens to the very number that the twin gives") {
  using Code = WeightCoding::Code;
  constexpr int64_t kColumns = 1 << 16;
  // As bytes these are two rows, of which the first is enough.
  std::vector<std::uint16_t> codes(kColumns);
  std::iota(codes.begin(), codes.end(), 0);
  Random random(0);
  Floats scales(kColumns);
  for (float& scale : scales) scale = static_cast<float>(Float16(std::exp2(random.real(-24, 8))));
  const Floats zero_points(kColumns, 3);
  for (const auto& [code, dropped] : {std::pair{Code::Float16, 0},
                                      {Code::BFloat16, 0},
                                      {Code::Int8, 0},
                                      {Code::UInt8, kDroppedByFloat16},
                                      {Code::Int8, kDroppedByBFloat16}}) {
    const WeightCoding coding{code, scales.data(), zero_points.data(), dropped};
    Floats expected(kColumns);
    reference::widen_weights(coding, codes.data(), kColumns, 1, kColumns, expected.data());
    for (const InstructionSet& isa : supported_instruction_sets()) {
      for (const int64_t rows : {1, 13}) {
        INFO(std::string(isa.name), " with code ", static_cast<int>(coding.code), " and ", rows, " rows");
        ProductPlan plan = isa.matrix.plan_matmul({rows, kColumns, 1, 0, kColumns, 1, 0, kColumns}, true, 1);
        isa.matrix.keep_weights_narrow(plan, coding, 1);
        Floats packed(plan.packed_size);
        const GuardedFloats scratch(plan.scratch_size);
        Floats y(rows * kColumns);
        const float one = 1;
        plan.pack(plan, reinterpret_cast<const float*>(codes.data()), packed.data(), 0, plan.pack_tasks.count);
        plan.run(plan, {.x = &one, .weight = packed.data(), .y = y.data()}, scratch.data(), 0, plan.tasks.count);
        CHECK(difference(std::span(y).last(kColumns), expected, 0) == "");
      }
    }
  }
}

}  // namespace
}  // namespace minirt::kernels
