// The LaneKernels and LayerKernels, against their plain twins. tests/runtime/layers has them inside their operators.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/vector_support.h"
#include "reference/arithmetic.h"
#include "reference/copy.h"
#include "reference/sampling.h"
#include "simd/lane_kernel.h"
#include "simd/layer_kernels.h"

namespace minirt::test {
namespace {

using kernels::ElementOp;
using ByteList = std::vector<std::byte>;

const kernels::InstructionSet* fastest_set() { return kernels::supported_instruction_sets().data(); }
bool lacks_layer_kernels() { return kernels::layer_kernels(fastest_set()) == nullptr; }

template <typename Check>
void on_layer_kernels(int rounds, const Check& check) {
  const kernels::LayerKernels* layers = kernels::layer_kernels(fastest_set());
  for (int seed = 0; seed < rounds; ++seed) {
    INFO("seed ", seed);
    Random random(seed);
    check(*layers, random);
  }
}

/// Few enough values that some are equal, among them those at which conversions round, wrap and saturate.
ByteList hard_elements(Random& random, DType dtype, int64_t count) {
  std::vector<double> numbers(count);
  for (double& number : numbers) {
    number = one_of<double>(
        random, {0,     -0.0, 1,      -1,           0.75,    -2.5, 127,        128,  255,       -129,       300.9, 2049,
                 65520, 1e-7, 0x1p31, 0x1p31 - 128, -0x1p31, -3e9, 0x1p40 + 1, 1e30, kInfinity, -kInfinity, kNan});
  }
  ByteList elements(count * dtype_size(dtype));
  kernels::reference::convert({1, count, {}, {1, 1}}, DType::Float64, reinterpret_cast<std::byte*>(numbers.data()),
                              dtype, elements.data());
  return elements;
}

void check_lane_kernel(const kernels::LaneKernel& kernel) {
  constexpr int64_t kGroups = 40;
  const int64_t count = kGroups * kernel.group;
  const auto advance = static_cast<int64_t>(kernel.group * dtype_size(kernel.from));
  REQUIRE(advance <= kernels::kMostLaneBytes);
  Random random(1);
  const ByteList a = hard_elements(random, kernel.from, count);
  const ByteList b = hard_elements(random, kernel.from, count);
  const ByteList condition = hard_elements(random, DType::Bool, count);
  ByteList y(count * dtype_size(kernel.to));
  kernel.run({kGroups, y.data(), {a.data(), b.data(), condition.data()}, {advance, advance, kernel.group}});

  ByteList expected(y.size());
  if (kernel.op == ElementOp::Cast) {
    kernels::reference::convert({1, count, {}, {1, 1}}, kernel.from, a.data(), kernel.to, expected.data());
  } else if (kernel.op == ElementOp::Where) {
    expected = b;
    kernels::reference::masked_copy_function(dtype_size(kernel.to))(
        {count, expected.data(), condition.data(), a.data()});
  } else {
    kernels::reference::row_function(kernel.op, kernel.from)({count, expected.data(), a.data(), b.data()});
  }
  CHECK(y == expected);
}

TEST_CASE("every lane kernel gives the bits of the plain loops" * doctest::skip(lacks_layer_kernels())) {
  int found = 0;
  const auto types = {DType::Float32, DType::Float16, DType::Bool, DType::Int8,
                      DType::UInt8,   DType::Int32,   DType::Int64};
  for (int op = 0; op <= static_cast<int>(ElementOp::Cast); ++op) {
    for (const DType from : types) {
      for (const DType to : types) {
        const kernels::LaneKernel* kernel = find_lane_kernel(fastest_set(), static_cast<ElementOp>(op), from, to);
        if (kernel == nullptr) continue;
        INFO("op ", op, ", from ", static_cast<int>(from), " to ", static_cast<int>(to));
        check_lane_kernel(*kernel);
        ++found;
      }
    }
  }
  CHECK(found > 30);
}

TEST_CASE("blending pixels and bytes sums the taps that are not left out, and stays within its operands" *
          doctest::skip(lacks_layer_kernels())) {
  on_layer_kernels(100, [](const kernels::LayerKernels& layers, Random& random) {
    constexpr int64_t kPixels = 5;
    const bool has_bytes = random.chance(0.4F);
    const int64_t points = has_bytes ? 1 : random.integer(1, 4);
    const int64_t taps = random.integer(1, 5);
    const int64_t channels = awkward_length(random);
    std::vector<std::uint8_t> bytes(kPixels * channels);
    for (std::uint8_t& byte : bytes) byte = random.integer(0, 255);
    const std::vector<float> x =
        has_bytes ? std::vector<float>(bytes.begin(), bytes.end()) : random.reals(std::ssize(bytes));
    std::vector<std::int32_t> index(points * taps);
    std::vector<float> weight = random.reals(points * taps);
    std::vector<float> expected(points * channels);
    for (int64_t at = 0; at < points * taps; ++at) {
      index[at] = static_cast<std::int32_t>(random.integer(-1, kPixels - 1));
      if (index[at] < 0) weight[at] = kNan;
      for (int64_t c = 0; index[at] >= 0 && c < channels; ++c) {
        expected[(at / taps * channels) + c] += weight[at] * x[(index[at] * channels) + c];
      }
    }
    const kernels::Blend blend{points, taps, index.data(), weight.data(), taps, 1, channels, channels, channels};
    const GuardedFloats y(std::ssize(expected));
    has_bytes ? layers.blend_bytes(blend, bytes.data(), y.data())
              : layers.blend(blend, GuardedFloats(x).data(), y.data());
    CHECK(difference(y, expected) == "");
  });
}

TEST_CASE("the corners round a point are those of the plain loops, even far outside the image" *
          doctest::skip(lacks_layer_kernels())) {
  on_layer_kernels(20, [](const kernels::LayerKernels& layers, Random& random) {
    using Taps = kernels::reference::AxisTaps<float>;
    const auto height = static_cast<std::int32_t>(random.integer(1, 6));
    const auto width = static_cast<std::int32_t>(random.integer(1, 6));
    const std::vector<float> image = random.reals(int64_t{height} * width);
    kernels::Corners::Lists lists{};
    const int64_t points = random.integer(100, kernels::Corners::kMostPoints);
    for (int64_t i = 0; i < points; ++i) {
      for (float* list : {lists.row, lists.column}) {
        list[i] =
            random.chance(0.7F) ? random.real(-2, 7) : one_of<float>(random, {-1, 0, 5, 6, 1e20F, -kInfinity, kNan});
      }
      lists.scale[i] = random.real();
    }
    layers.find_corners({height, width, points, &lists});
    std::vector<float> y(points);
    layers.blend({points, 4, lists.index, lists.weight, 1, kernels::Corners::kMostPoints, 1, 1, 1},
                 GuardedFloats(image).data(), y.data());
    std::vector<float> expected;
    for (int64_t i = 0; i < points; ++i) {
      kernels::reference::PixelTaps<float> taps(lists.scale[i]);
      taps.add_axis(Taps::linear(lists.row[i], height), height);
      taps.add_axis(Taps::linear(lists.column[i], width), width);
      expected.push_back(taps.sample(image.data(), 1));
    }
    CHECK(difference(y, expected) == "");
  });
}

TEST_CASE("the elements beyond a bound are listed once each, in order" * doctest::skip(lacks_layer_kernels())) {
  on_layer_kernels(60, [](const kernels::LayerKernels& layers, Random& random) {
    std::vector<float> x(7 + awkward_length(random));
    for (float& value : x) value = one_of<float>(random, {-2, 0, 0.5F, 1, kInfinity, -kInfinity, kNan});
    const bool above = random.chance(0.5F);
    std::vector<int64_t> expected;
    for (int64_t i = 0; i < std::ssize(x); ++i) {
      if (above ? x[i] > 0.5F || std::isnan(x[i]) : x[i] < 0.5F) expected.push_back(i);
    }
    std::vector<int64_t> found(x.size());
    found.resize(layers.find_beyond(GuardedFloats(x).data(), std::ssize(x), 0.5F, above, found.data()));
    CHECK(found == expected);
  });
}

}  // namespace
}  // namespace minirt::test
