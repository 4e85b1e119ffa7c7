// Seeded convolutions and matrix products, and the comparison of a plan for one with its plain twin.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/elements.h"
#include "reference/products.h"
#include "simd/dispatch.h"
#include "simd/matrix_kernels.h"
#include "support/half_sums.h"
#include "support/numbers.h"

namespace minirt::kernels {

using std::int64_t;
using test::difference;
using test::for_each_kernel_set;
using test::Guarded;
using test::GuardedFloats;
using test::Random;
using Floats = std::vector<float>;

inline int64_t pick(Random& random, const std::vector<int64_t>& choices) {
  return choices[random.integer(0, std::ssize(choices) - 1)];
}

inline int64_t with_gap(Random& random, int64_t length) {
  return length + (random.chance(0.3F) ? random.integer(1, 9) : 0);
}

// The last row has no gap after it, so that reading there crashes.
inline int64_t span_of(int64_t rows, int64_t stride, int64_t length) {
  return rows == 0 ? 0 : ((rows - 1) * stride) + length;
}

inline Epilogue random_epilogue(Random& random) {
  const std::vector<Unary> functions = {{UnaryOp::Relu},
                                        {UnaryOp::Clip, -0.5F, 2},
                                        {UnaryOp::LeakyRelu, 0.1F},
                                        {UnaryOp::HardSwish, 1.0F / 6, 0.5F},
                                        {UnaryOp::Swish, 1},
                                        {UnaryOp::Gelu}};
  const auto maybe = [&](float chance) {
    return random.chance(chance) ? functions[random.integer(0, std::ssize(functions) - 1)] : Unary{};
  };
  return {maybe(0.5F), maybe(0.3F)};
}

// Seeded operands of one product, and what its plain twin makes of them.
class Trial {
 public:
  struct Sizes {
    int64_t x, weight, bias, residual, y;
    // The terms in each sum. Weights shrink with it, so that results stay where the activations bend.
    int64_t depth;
  };

  Trial(Random& random, const Sizes& sizes, const std::function<void(const ProductData&)>& twin)
      : depth_(sizes.depth),
        x_(random.reals(sizes.x)),
        weight_(random.reals(sizes.weight, -weight_bound(sizes), weight_bound(sizes))),
        bias_(random.reals(sizes.bias)),
        residual_(random.reals(sizes.residual)),
        expected_(sizes.y, std::numeric_limits<float>::quiet_NaN()),
        data_{x_.data(), weight_.data(), random.chance(0.7F) ? bias_.data() : nullptr,
              random.chance(0.4F) ? residual_.data() : nullptr, expected_.data()} {
    twin(data_);
  }

  // Tasks run in ranges of random length, last first. Gaps in the output must stay NaN.
  template <typename Element>
  std::string difference_of(const ProductPlanOf<Element>& plan, Random& random, const Element* codes = nullptr) const {
    const Guarded<Element> x(x_);
    const Guarded<Element> weight(weight_);
    const Guarded<Element> bias(bias_);
    const Guarded<Element> residual(residual_);
    const Guarded<Element> packed(plan.packed_size);
    const Guarded<Element> scratch(plan.scratch_size);
    const Guarded<Element> y(std::ssize(expected_));
    ProductDataOf<Element> data{x.data(), codes != nullptr ? codes : weight.data(),
                                data_.bias != nullptr ? bias.data() : nullptr,
                                data_.residual != nullptr ? residual.data() : nullptr, y.data()};
    if (plan.pack != nullptr) {
      in_pieces(random, plan.pack_tasks,
                [&](int64_t first, int64_t last) { plan.pack(plan, data.weight, packed.data(), first, last); });
      const bool has_nan = std::ranges::any_of(packed.values(), [](float value) { return std::isnan(value); });
      if (has_nan && codes == nullptr) return "packing left a hole";
      data.weight = packed.data();
    }
    in_pieces(random, plan.tasks,
              [&](int64_t first, int64_t last) { plan.run(plan, data, scratch.data(), first, last); });
    return difference(y, expected_, test::kTolerance, half_tolerance(plan.name));
  }

 private:
  // Winograd's sums are 64 deep, and smaller by a fifth for lack of a bias. The norms of its three transforms tell by
  // how much each axis multiplies their errors' variance: 5/3 in F(2,3), and 5 on average in F(4,3).
  double half_tolerance(std::string_view kernel) const {
    if (!kernel.starts_with("winograd")) return test::half_sum_tolerance(depth_);
    const double along_one_axis = std::sqrt(kernel == "winograd2" ? 5.0 / 3 : 5.0);
    const int axes = kernel == "winograd2" || kernel == "winograd4" ? 2 : 1;
    return 0.8 * test::half_sum_tolerance(64) * std::pow(along_one_axis, axes);
  }

  static float weight_bound(const Sizes& sizes) { return 3 / std::sqrt(static_cast<float>(sizes.depth + 1)); }

  static void in_pieces(Random& random, const Tasks& tasks, const std::function<void(int64_t, int64_t)>& run) {
    for (int64_t last = tasks.count; last > 0;) {
      const int64_t first = random.integer(0, last - 1);
      run(first, last);
      last = first;
    }
  }

  int64_t depth_;
  Floats x_, weight_, bias_, residual_;
  Floats expected_;
  ProductData data_;
};

struct AxisChoices {
  int64_t longest = 1;
  std::vector<int64_t> kernels = {1};
  std::vector<int64_t> strides = {1};
  std::vector<int64_t> dilations = {1};
};

struct ConvChoices {
  AxisChoices depth, height, width;
  std::vector<int64_t> groups = {1};
  // Of each group.
  std::vector<int64_t> inputs, outputs;
};

inline WindowAxis random_axis(Random& random, const AxisChoices& choices, bool transposed) {
  WindowAxis axis{.input = random.integer(1, choices.longest),
                  .kernel = pick(random, choices.kernels),
                  .stride = pick(random, choices.strides),
                  .dilation = pick(random, choices.dilations)};
  const int64_t reach = ((axis.kernel - 1) * axis.dilation) + 1;
  if (choices.longest > 1 && random.chance(reach > 1 ? 0.8F : 0.1F)) {
    axis.pad_begin = random.integer(transposed ? -2 : 0, (reach / 2) + 1);
    axis.pad_end = random.integer(transposed ? -2 : 0, (reach / 2) + 1);
  }
  const int64_t pads = axis.pad_begin + axis.pad_end;
  if (transposed) {
    axis.output = std::max<int64_t>(((axis.input - 1) * axis.stride) + reach - pads, 1);
  } else {
    axis.input = std::max(axis.input, reach - pads);
    axis.output = ((axis.input + pads - reach) / axis.stride) + 1;
  }
  return axis;
}

inline ConvParams random_conv(Random& random, const ConvChoices& choices, bool transposed) {
  ConvParams params{
      .window = {random.integer(1, 2), random_axis(random, choices.depth, transposed),
                 random_axis(random, choices.height, transposed), random_axis(random, choices.width, transposed)},
      .groups = pick(random, choices.groups),
      .epilogue = random_epilogue(random)};
  params.input_channels = params.groups * pick(random, choices.inputs);
  params.output_channels = params.groups * pick(random, choices.outputs);
  params.window.input_pixel_stride = with_gap(random, params.input_channels);
  params.window.output_pixel_stride = with_gap(random, params.output_channels);
  params.residual_pixel_stride = with_gap(random, params.output_channels);
  return params;
}

inline Trial::Sizes sizes_of(const ConvParams& params) {
  const Window& window = params.window;
  const int64_t inputs = window.batch * window.depth.input * window.height.input * window.width.input;
  const int64_t outputs = reference::output_pixel_count(window);
  const int64_t depth =
      params.input_channels / params.groups * window.depth.kernel * window.height.kernel * window.width.kernel;
  return {span_of(inputs, window.input_pixel_stride, params.input_channels),
          depth * params.output_channels,
          params.output_channels,
          span_of(outputs, params.residual_pixel_stride, params.output_channels),
          span_of(outputs, window.output_pixel_stride, params.output_channels),
          depth};
}

inline MatMulParams random_matmul(Random& random) {
  MatMulParams params{.rows = pick(random, {1, 1, 2, 3, random.integer(4, 17), 49, 230}),
                      .columns = pick(random, {1, 2, 5, 16, 31, 64, 100, 197, 577, 768}),
                      .depth = pick(random, {0, 1, 15, 32, 77, 401}),
                      .alpha = random.chance(0.5F) ? 1 : -0.75F,
                      .epilogue = random_epilogue(random)};
  params.x_row_stride = random.chance(0.1F) ? 0 : with_gap(random, params.depth);
  params.residual_row_stride = random.chance(0.2F) ? 0 : with_gap(random, params.columns);
  params.y_row_stride = with_gap(random, params.columns);
  const int64_t step = random.chance(0.2F) ? 2 : 1;
  const bool transposed = random.chance(0.5F);
  params.weight_depth_stride = transposed ? step : with_gap(random, params.columns * step);
  params.weight_column_stride = transposed ? with_gap(random, params.depth * step) : step;
  return params;
}

inline Trial::Sizes sizes_of(const MatMulParams& params) {
  return {span_of(params.rows, params.x_row_stride, params.depth),
          span_of(params.depth, params.weight_depth_stride, span_of(params.columns, params.weight_column_stride, 1)),
          params.columns,
          span_of(params.rows, params.residual_row_stride, params.columns),
          span_of(params.rows, params.y_row_stride, params.columns),
          params.depth};
}

}  // namespace minirt::kernels
