// Pooling and resampling against their reference twins.
#include <doctest/doctest.h>

#include <list>

#include "cuda/pool.h"
#include "cuda/resize.h"
#include "device_array.h"
#include "reference/pool.h"
#include "reference/products.h"
#include "reference/resize.h"

namespace minirt::test {
namespace {

namespace reference = kernels::reference;

TEST_CASE("pooling, with windows that overhang the padding") {
  Random random(1);
  for (int round = 0; round < 90; ++round) {
    CAPTURE(round);
    kernels::PoolParams params{static_cast<kernels::PoolOp>(round % 3), random_window(random, false),
                               one_of(random, {1, 4, 7, 12, 16, 16})};
    kernels::Window& window = params.window;
    window.width.output += random.integer(0, 1);
    window.input_pixel_stride = params.channels + one_of(random, {0, 0, 8, 4, 1});
    window.output_pixel_stride = params.channels + one_of(random, {0, 0, 8, 4, 1});
    Floats x = rows_with_gaps(random, input_pixels(window), params.channels, window.input_pixel_stride);
    if (random.chance(0.3F)) x.back() = kNan;
    Floats expected(span_of(reference::output_pixel_count(window), params.channels, window.output_pixel_stride), kNan);
    const DType dtype = any_float_type(random);
    const DeviceArray y(random.chance(0.5F) ? dtype : DType::Float32, expected);
    reference::pool(params, x.data(), expected.data());
    complete(cuda::pool(params, DeviceArray(dtype, x, any_misalignment(random)), y, test_stream()));
    CHECK(y.difference_from(expected) == "");
  }
}

/// One resampling, in the forms of both twins.
struct Resampling {
  cuda::ResizeParams params{.extrapolation = -3};
  std::vector<cuda::ResizeTap> table;

  std::vector<reference::SampledAxis> axes;
  std::list<std::vector<std::int32_t>> indices;
  std::list<Floats> weights;
  std::list<std::vector<std::uint8_t>> outside;

  int64_t x_size = 1;
  int64_t y_size = 1;

  /// Outside those there are.
  void add_axis(Random& random, int64_t inputs, int64_t outputs, int taps) {
    params.axes.insert(params.axes.begin(), {outputs, x_size, y_size, taps, std::ssize(table)});
    reference::SampledAxis& axis = *axes.insert(axes.begin(), {{outputs, taps}, nullptr, x_size, y_size});
    x_size *= inputs;
    y_size *= outputs;
    if (taps == 0) return;
    auto& index = indices.emplace_back();
    const Floats& weight = weights.emplace_back(taps == 1 ? Floats(outputs, 1) : random.reals(outputs * taps));
    auto& beyond = outside.emplace_back();
    for (int64_t i = 0; i < outputs * taps; ++i) {
      if (i % taps == 0) beyond.push_back(random.chance(0.1F) ? 1 : 0);
      index.push_back(static_cast<std::int32_t>(random.integer(0, inputs - 1)));
      table.push_back({beyond.back() != 0 ? -1 : index.back(), weight[i]});
    }
    axis.table.index = index.data();
    axis.table.weight = weight.data();
    axis.outside = beyond.data();
  }
};

TEST_CASE("resampling along one to three axes, with any number of taps") {
  Random random(2);
  for (int round = 0; round < 60; ++round) {
    CAPTURE(round);
    Resampling resampling;
    // Two axes with one or two taps each are nearest and bilinear, which have kernels of their own.
    const bool is_planar = round % cuda::kMaxResampledAxes == 1 && round % 4 != 0;
    for (int resampled = 0; resampled <= round % cuda::kMaxResampledAxes; ++resampled) {
      const int64_t kept = resampled == 0 ? one_of(random, {1, 3, 8, 8}) : random.integer(1, 2);
      if (kept > 1) resampling.add_axis(random, kept, kept, 0);
      const int taps = is_planar ? 1 + (round % 2) : one_of(random, {1, 2, 2, 4, 5});
      const int64_t inputs = random.integer(1, 6);
      resampling.add_axis(random, inputs, random.integer(1, 7), taps);
    }
    const Floats x = exact_halves(random, resampling.x_size);
    Floats expected(resampling.y_size, kNan);
    const DType dtype = any_float_type(random);
    const DeviceArray y(dtype, expected, any_misalignment(random));
    reference::resize(resampling.axes, resampling.params.extrapolation, x.data(), expected.data(), 0,
                      resampling.y_size);
    const DeviceArray table(DType::UInt8, std::as_bytes(std::span(resampling.table)));
    complete(cuda::resize(resampling.params, table.data<cuda::ResizeTap>(), DeviceArray(dtype, x), y, test_stream()));
    CHECK(y.difference_from(expected) == "");
  }
}

}  // namespace
}  // namespace minirt::test
