// The Fourier transforms, the windows and MelWeightMatrix.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ir/failure.h"
#include "support/alike.h"
#include "support/node.h"
#include "support/run.h"

namespace minirt::test {
namespace {

TEST_CASE("DFT equals its definition at every kind of length") {
  for (const int length : {1, 2, 3, 8, 12, 31, 64, 100}) {
    CAPTURE(length);
    const Model model = load(ir::text("input x: float64[", length, ",2]; y = DFT(x); output y"));
    const Tensors inputs = random_inputs(model);
    const std::vector<double> x = inputs[0].to_doubles();
    std::vector<double> expected(x.size());
    for (int k = 0; k < length; ++k) {
      for (int n = 0; n < length; ++n) {
        const double angle = -2 * std::numbers::pi * (k * n % length) / length;
        expected[2 * k] += (x[2 * n] * std::cos(angle)) - (x[(2 * n) + 1] * std::sin(angle));
        expected[(2 * k) + 1] += (x[2 * n] * std::sin(angle)) + (x[(2 * n) + 1] * std::cos(angle));
      }
    }
    CHECK(difference(run(model, inputs)[0].to_doubles(), expected, 1e-13) == "");
  }
}

TEST_CASE("what is zero by symmetry is exactly zero") {
  for (const int length : {2, 6, 16, 20, 31, 400, 1024, 1102, 4410}) {
    CAPTURE(length);
    const Model model = load(ir::text("input x: float32[", length, ",1]; y = DFT(x); output y"));
    const auto transform = [&](const std::vector<double>& x) {
      return run(model, {ir::Tensor::from_doubles(DType::Float32, {length, 1}, x)})[0].to_doubles();
    };
    std::vector<double> x = random_inputs(model)[0].to_doubles();
    const std::vector<double> spectrum = transform(x);
    CHECK(spectrum[1] == 0);
    CHECK((spectrum[(length / 2 * 2) + 1] == 0) == (length % 2 == 0));

    for (int n = 1; n < length; ++n) x[length - n] = x[n];
    const std::vector<double> of_even = transform(x);
    int imaginary_parts = 0;
    for (int k = 0; k < length; ++k) imaginary_parts += of_even[(2 * k) + 1] != 0 ? 1 : 0;
    CHECK(imaginary_parts == 0);
    std::ranges::fill(x, 0);
    x[0] = 1;
    CHECK(std::ranges::count(transform(x), 0.0) == length);
  }
}

TEST_CASE("the phase of a constant frame is a number") {
  const Model model = load(R"(input x: float32[1,20,1]; s = STFT(x, int64[]{5}, _, int64[]{20})
      real = Gather(s, int64[]{0}, axis=3); imaginary = Gather(s, int64[]{1}, axis=3)
      slope = Div(imaginary, real); y = IsNaN(slope); output y)");
  CHECK(difference(run(model, {parse_tensor("float32[1,20,1]{-0.0349}")})[0], parse_tensor("bool[1,1,11]{0}")) == "");
}

TEST_CASE("DFT cuts or pads its input, and keeps one side") {
  check_outputs(R"(opset 17; input x: float32[1,3,1]
      cut = DFT(x, int64[]{2}); padded = DFT(x, int32[]{4}, onesided=1); output cut, padded)",
                {"float32[1,3,1]{1,2,3}"}, {"float32[1,2,2]{3,0,-1,0}", "float32[1,3,2]{6,0,-2,-2,2,0}"});
}

TEST_CASE("the inverse undoes the transform along any axis") {
  check_alike(R"(input z: float32[2,5,3,2]; input x: float32[6,7,1]
      spectrum = DFT(z, _, int64[]{1}); z1 = DFT(spectrum, _, int64[]{-3}, inverse=1)
      even = DFT(x, _, int64[]{0}, onesided=1); x1 = DFT(even, _, int64[]{0}, onesided=1, inverse=1)
      odd = DFT(x, onesided=1); x2 = DFT(odd, int64[]{7}, onesided=1, inverse=1)
      output z1, z, x1, x, x2, x)");
}

TEST_CASE("STFT transforms windowed frames") {
  check_outputs(R"(input x: float32[1,5,1]; input flat: float32[1,5]
      windowed = STFT(x, int64[]{2}, float32[2]{1,10}); plain = STFT(flat, int64[]{3}, _, int64[]{2}, onesided=0)
      output windowed, plain)",
                {"float32[1,5,1]{1,2,3,4,5}", "float32[1,5]{1,2,3,4,5}"},
                {"float32[1,2,2,2]{21,0,-19,0,43,0,-37,0}", "float32[1,2,2,2]{3,0,-1,0,9,0,-1,0}"});
}

TEST_CASE("windows are periodic or symmetric") {
  check_outputs(R"(opset 17; input size: int32[]
      hann = HannWindow(size); hamming = HammingWindow(size, periodic=0, output_datatype=11); blackman = BlackmanWindow(size)
      point = HannWindow(int64[]{1}, periodic=0)
      output hann, hamming, blackman, point)",
                {"int32[]{4}"},
                {"float32[4]{0,0.5,1,0.5}", "float64[4]{0.0869565,0.771739,0.771739,0.0869565}",
                 "float32[4]{0,0.34,1,0.34}", "float32[1]{1}"});
}

TEST_CASE("MelWeightMatrix makes triangles on the mel scale") {
  check_outputs(R"(input bands: int64[]
      y = MelWeightMatrix(bands, int64[]{20}, int64[]{2000}, float32[]{100}, float32[]{1000}); output y)",
                {"int64[]{2}"},
                {"float32[11,2]{0, 0, 0, 0, 1, 0, 0.5, 0.5, 0, 1, 0, 0.666667, 0, 0.333333, 0, 0, 0, 0, 0, 0, 0, 0}"});
}

TEST_CASE("a signal operator that cannot be computed is refused with the cause") {
  const auto refused = [](const char* node, const char* words) {
    check_refused(ir::text("input x: float32[1,4,1]; y = ", node, "; output y"), words);
  };
  refused("DFT(x, int64[]{0})", "not a possible length");
  refused("DFT(x, _, int64[]{-1})", "cannot be transformed");
  refused("DFT(float32[4,3]{1})", "2 for complex ones");
  refused("STFT(x, int64[]{0})", "not a possible length");
  refused("STFT(x, int64[]{1}, _, int64[]{5})", "does not fit the signal");
  refused("STFT(x, int64[]{1}, float32[3]{1}, int64[]{2})", "must be [2]");
  refused("HannWindow(int64[]{-1})", "must not be negative");
  refused("MelWeightMatrix(int64[]{2}, int64[]{8}, int64[]{100}, float32[]{0}, float32[]{900})",
          "does not fit the sample rate");
}

TEST_CASE("HammingWindow has other coefficients from opset 29 on") {
  check_node("opset 28; HammingWindow(a)", {"int64[]{2}"}, {"float32[2]{0.08695652,1}"}, kTolerance);
  check_node("opset 29; HammingWindow(a)", {"int64[]{2}"}, {"float32[2]{0.08,1}"}, kTolerance);
  check_node("opset 29; HammingWindow(a, alpha=3.0, beta=1.0)", {"int64[]{2}"}, {"float32[2]{2,4}"}, kTolerance);
}

}  // namespace
}  // namespace minirt::test
