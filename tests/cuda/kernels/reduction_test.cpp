// Reductions, softmax and normalizations against their reference twins.
#include "cuda/reduction.h"

#include <doctest/doctest.h>

#include "device_array.h"
#include "reference/reduction.h"

namespace minirt::test {
namespace {

namespace reference = kernels::reference;
using kernels::AxisSplit;
using kernels::ReduceOp;

/// Teams from one thread to a whole block, within a warp and across warps.
AxisSplit random_split(Random& random) {
  return {one_of(random, {1, 3, 9}), one_of(random, {1, 3, 16, 49, 197, 1100}), one_of(random, {1, 1, 1, 2, 5, 18})};
}

int64_t size_of(const AxisSplit& split) { return split.outer * split.length * split.inner; }

TEST_CASE("every reduction, whole and in parts") {
  Random random(1);
  for (int round = 0; round < 100; ++round) {
    CAPTURE(round);
    const auto op = static_cast<ReduceOp>(round % 5);
    AxisSplit split = random_split(random);
    if (round < 5) split.length = 0;
    Floats x = exact_halves(random, size_of(split));
    if (op == ReduceOp::Product) {
      for (float& value : x) value = (value < 0 ? -1.0F : 1.0F) * one_of(random, {1.0F, 1 + 0x1p-8F, 1 - 0x1p-8F});
    }
    if (!x.empty() && random.chance(0.2F)) x[x.size() / 2] = kNan;
    Floats expected(split.outer * split.inner, 7);
    const DeviceArray y(any_float_type(random), expected);
    reference::reduce(op, split, x.data(), expected.data());
    const int parts = one_of(random, {1, 1, 4, 7});
    const DeviceArray workspace(DType::Float32, Floats(expected.size() * parts, kNan));
    complete(
        cuda::reduce(op, split, parts, DeviceArray(any_float_type(random), x), workspace.data(), y, test_stream()));
    CHECK(y.difference_from(expected) == "");
  }
}

TEST_CASE("only a few long lines are cut into parts") {
  CHECK(cuda::choose_parts({1, 112 * 112, 32}, 16) > 8);
  CHECK(cuda::choose_parts({1, 49, 512}, 16) == 1);
  CHECK(cuda::choose_parts({1000, 112 * 112, 32}, 16) == 1);
}

TEST_CASE("softmax and its logarithm, of numbers whose exponential overflows") {
  Random random(2);
  for (int round = 0; round < 40; ++round) {
    CAPTURE(round);
    const AxisSplit split = random_split(random);
    Floats x = exact_halves(random, size_of(split));
    const DType dtype = any_float_type(random);
    for (float& value : x) value = dtype == DType::Float16 ? value * 8 : value * 8 + 1000;
    Floats expected(x.size(), kNan);
    const DeviceArray y(dtype, expected);
    reference::softmax(split, round % 2 == 1, x.data(), expected.data());
    complete(cuda::softmax(split, round % 2 == 1, DeviceArray(dtype, x), y, test_stream()));
    CHECK(y.difference_from(expected) == "");
  }
}

/// `on_host(x, scale, bias, y)` and `launch(tensors)` normalize `size` elements of `channels` channels.
template <typename OnHost, typename Launch>
void check_normalization(Random& random, int64_t size, int64_t channels, const OnHost& on_host, const Launch& launch) {
  const DType dtype = any_float_type(random);
  Floats x = exact_halves(random, size);
  // Enough of a mean to spoil a variance taken from the mean of the squares.
  for (float& value : x) value += dtype == DType::Float16 ? 1 : 20;
  const Floats scale = random.reals(random.chance(0.7F) ? channels : 0);
  const Floats bias = random.reals(random.chance(0.7F) ? channels : 0);
  Floats expected(size, kNan);
  const DeviceArray y(dtype, expected, any_misalignment(random));
  on_host(x.data(), scale.empty() ? nullptr : scale.data(), bias.empty() ? nullptr : bias.data(), expected.data());
  complete(launch(cuda::NormTensors{DeviceArray(dtype, x), DeviceArray(DType::Float32, scale).data(),
                                    DeviceArray(DType::Float32, bias).data(), y}));
  CHECK(y.difference_from(expected) == "");
}

TEST_CASE("layer and RMS normalization") {
  Random random(3);
  for (int round = 0; round < 30; ++round) {
    CAPTURE(round);
    const kernels::LayerNormParams params{random.integer(1, 20), one_of(random, {7, 64, 192, 1500}), 1e-3F,
                                          round % 3 > 0};
    check_normalization(
        random, params.rows * params.columns, params.columns,
        [&](auto... data) { reference::layer_norm(params, data...); },
        [&](const cuda::NormTensors& tensors) { return cuda::layer_norm(params, tensors, test_stream()); });
  }
}

TEST_CASE("group and instance normalization, whole and in parts") {
  Random random(4);
  for (int round = 0; round < 30; ++round) {
    CAPTURE(round);
    const int64_t groups = one_of(random, {1, 3, 8});
    const kernels::GroupNormParams params{random.integer(1, 2), one_of(random, {9, 50, 301}),
                                          groups * one_of(random, {1, 2, 12}), groups, 1e-3F};
    const int parts = one_of(random, {1, 4, 7});
    const DeviceArray workspace(DType::Float32, Floats(cuda::group_norm_workspace(params, parts), kNan));
    check_normalization(
        random, params.batch * params.pixels * params.channels, params.channels,
        [&](auto... data) { reference::group_norm(params, data...); },
        [&](const cuda::NormTensors& tensors) {
          return cuda::group_norm(params, parts, tensors, workspace.data(), test_stream());
        });
  }
}

}  // namespace
}  // namespace minirt::test
