// prepare_frame() on the host. tests/frames compares its pixels with those of OpenCV and Pillow.
#include "minirt/frame.hpp"

#include <doctest/doctest.h>

#include <functional>
#include <limits>
#include <numeric>

#include "heap.h"
#include "minirt/frame.h"
#include "support/numbers.h"

namespace minirt::test {
namespace {

using FrameBytes = std::vector<std::uint8_t>;

Frame frame_in(const FrameBytes& bytes, PixelFormat format, int width, int height, std::size_t stride = 0) {
  return {.format = format, .width = width, .height = height, .planes = {Plane{bytes.data(), bytes.size(), stride}}};
}

FrameBytes counting_bytes(std::size_t count) {
  FrameBytes bytes(count);
  std::iota(bytes.begin(), bytes.end(), 60);
  return bytes;
}

std::vector<float> prepared(const Frame& frame, const Shape& shape, const FrameOptions& options = {.pixel_max = 255}) {
  Tensor tensor = *Tensor::zeros(DType::Float32, shape);
  const Status status = prepare_frame(frame, tensor, options);
  REQUIRE((status ? std::string() : status.error().message) == "");
  return {tensor.data<float>(), tensor.data<float>() + tensor.size()};
}

void check_prepared(const std::vector<float>& got, const std::vector<float>& expected, double tolerance = 1e-6) {
  CHECK(difference(got, expected, tolerance) == "");
}

TEST_CASE("a frame's channels follow the tensor's shape, and are normalized in its order") {
  const FrameBytes bytes{10, 20, 30, 40, 50, 60};
  const Frame frame = frame_in(bytes, PixelFormat::Bgr, 2, 1);
  check_prepared(prepared(frame, {1, 3, 1, 2}), {30, 60, 20, 50, 10, 40});
  check_prepared(prepared(frame, {1, 2, 4}, {.pixel_max = 255, .channel_axis = ChannelAxis::Last}),
                 {30, 20, 10, 255, 60, 50, 40, 255});
  check_prepared(prepared(frame, {1, 2}), {21.85F, 51.85F});
  check_prepared(prepared(frame, {1, 2, 3}, {.bgr = true, .mean = {10, 0, 20}, .deviation = {2, 5, 10}}),
                 {0, 4, 1, 15, 10, 4});
  check_prepared(prepared(frame, {2, 3, 1, 1}, {.deviation = {0.2F, 0.2F, 0.2F}, .batch_index = 1}),
                 {0, 0, 0, 45 / 51.0F, 35 / 51.0F, 25 / 51.0F});
}

TEST_CASE("each YUV matrix and range decodes its own code for orange") {
  struct Coding {
    YuvMatrix matrix;
    YuvRange range;
    FrameBytes yuyv;
  };
  for (const Coding& coding : {Coding{YuvMatrix::Bt601, YuvRange::Limited, {120, 78, 120, 178}},
                               Coding{YuvMatrix::Bt601, YuvRange::Full, {121, 71, 121, 185}},
                               Coding{YuvMatrix::Bt709, YuvRange::Limited, {115, 83, 115, 175}},
                               Coding{YuvMatrix::Bt709, YuvRange::Full, {115, 77, 115, 182}}}) {
    Frame frame = frame_in(coding.yuyv, PixelFormat::Yuyv, 2, 1);
    frame.matrix = coding.matrix;
    frame.range = coding.range;
    CAPTURE(coding.yuyv[1]);
    check_prepared(prepared(frame, {3, 1, 1}), {200, 100, 20}, 5e-3);
  }
}

TEST_CASE("a frame in one buffer equals its planes one by one") {
  const FrameBytes bytes = counting_bytes(64);
  for (const PixelFormat format : {PixelFormat::Nv12, PixelFormat::I420}) {
    const Frame whole = frame_in(bytes, format, 5, 3, 8);
    Frame apart = whole;
    apart.planes[1] = {&bytes[24], 14, format == PixelFormat::Nv12 ? 8U : 4U};
    if (format == PixelFormat::I420) apart.planes[2] = {&bytes[32], 7, 4};
    check_prepared(prepared(whole, {3, 3, 5}), prepared(apart, {3, 3, 5}), 0);
  }
}

TEST_CASE("the mapping takes a box back to the frame, for each fit") {
  const FrameBytes bytes(std::size_t{100} * 60);
  Frame frame = frame_in(bytes, PixelFormat::Grey, 100, 60);
  frame.region = {10, 20, 80, 40};
  Tensor tensor = *Tensor::zeros(DType::UInt8, {20, 20});
  const auto back = [&](Fit fit) {
    const Box box = prepare_frame(frame, tensor, {.fit = fit})->to_frame({5, 6, 15, 18});
    return std::vector{box.x1, box.y1, box.x2, box.y2};
  };
  check_prepared(back(Fit::Stretch), {30, 32, 70, 56});
  check_prepared(back(Fit::Crop), {40, 32, 60, 56});
  check_prepared(back(Fit::Letterbox), {30, 24, 70, 60});
  check_prepared(back(Fit::LetterboxTopLeft), {30, 44, 70, 60});
}

TEST_CASE("a frame that shrinks too much for the SIMD kernels is still averaged") {
  FrameBytes bytes(1000, 50);
  std::fill_n(bytes.begin(), 500, 150);
  const Frame frame = frame_in(bytes, PixelFormat::Grey, 1000, 1);
  check_prepared(prepared(frame, {1, 1}, {.sampling = Sampling::Pillow, .pixel_max = 255}), {100});
}

TEST_CASE("an impossible frame, tensor or option is an error, and nothing is written") {
  struct Call {
    Frame frame;
    Tensor tensor;
    FrameOptions options;
  };
  FrameBytes bytes = counting_bytes(72);
  const auto check_refused = [&](std::string_view words, const std::function<void(Call&)>& spoil) {
    const Tensor original = *Tensor::zeros(DType::UInt8, {1, 3, 2, 2});
    Call call{frame_in(bytes, PixelFormat::Nv12, 8, 6), original, {}};
    spoil(call);
    const Status status = prepare_frame(call.frame, call.tensor, call.options);
    const std::string message = status ? "no error" : status.error().message;
    INFO(message, ", where the error should hold ", words);
    CHECK(message.find(words) != std::string::npos);
    CHECK(std::accumulate(original.data<std::uint8_t>(), original.data<std::uint8_t>() + original.size(), 0) == 0);
  };
  static constexpr int kLargest = std::numeric_limits<int>::max();
  check_refused("stride of 7", [](Call& call) { call.frame.planes[0].stride = 7; });
  check_refused("below 2^31", [](Call& call) { call.frame.planes[0].stride = static_cast<std::size_t>(-8); });
  check_refused("plane 1 of the frame has a size of 23", [](Call& call) { call.frame.planes[0].size = 71; });
  check_refused("plane 0 of the frame has a size", [](Call& call) { call.frame.format = PixelFormat::Rgb; });
  check_refused("data is null", [](Call& call) { call.frame.planes[0].data = nullptr; });
  check_refused("has a plane 2", [](Call& call) { call.frame.planes[2] = call.frame.planes[0]; });
  for (const int side : {0, -1, kLargest}) check_refused("each side", [=](Call& call) { call.frame.height = side; });
  for (const Region& region : {Region{-1, 0, 2, 2}, Region{0, 0, 0, 2}, Region{7, 0, 2, 2}, Region{0, 5, 2, 2},
                               Region{kLargest, 0, kLargest, 2}}) {
    check_refused("region", [&](Call& call) { call.frame.region = region; });
  }
  check_refused("no pixel format", [](Call& call) { call.frame.format = static_cast<PixelFormat>(11); });
  check_refused("needs a tensor in device memory", [](Call& call) { call.frame.memory = Memory::Device; });
  check_refused("the tensor is int32", [](Call& call) { call.tensor = *Tensor::zeros(DType::Int32, {3, 2, 2}); });
  check_refused("the tensor is", [](Call& call) { call.tensor = {}; });
  check_refused("shape [5,2,2]", [](Call& call) { call.tensor = *Tensor::zeros(DType::UInt8, {5, 2, 2}); });
  check_refused("each side", [](Call& call) { call.tensor = *Tensor::zeros(DType::UInt8, {3, 0, 2}); });
  check_refused("overlaps", [&](Call& call) { call.tensor = *Tensor::borrow({2, 2}, &bytes[68]); });
  check_refused("batch_index is 1", [](Call& call) { call.options.batch_index = 1; });
  check_refused("deviation of 0", [](Call& call) { call.options.deviation[1] = 0; });
  check_refused("does not suit uint8", [](Call& call) { call.options.mean[2] = 200; });
  check_refused("padding is 256", [](Call& call) { call.options.padding[0] = 256; });
  check_refused("'mmx'", [](Call& call) { call.options.isa = "mmx"; });
}

TEST_CASE("preparing a frame allocates nothing, in C++ or in C, and both give the same") {
  const FrameBytes bytes = counting_bytes(72);
  const Frame frame = frame_in(bytes, PixelFormat::I420, 8, 6);
  const Shape shape{1, 3, 4, 4};
  Tensor tensor = *Tensor::zeros(DType::Float32, shape);
  std::vector<float> elements(tensor.size());
  const minirt_frame c_frame{
      .size = sizeof c_frame, .format = MINIRT_PIXEL_I420, .width = 8, .height = 6, .planes = {{bytes.data(), 72}}};
  const minirt_tensor c_tensor{MINIRT_DTYPE_FLOAT32, 4, shape.data(), elements.data()};
  const minirt_frame_options c_options{.size = sizeof c_options, .fit = MINIRT_FIT_LETTERBOX};
  minirt_frame_mapping mapping{};

  const long before = heap.calls;
  const bool succeeded = prepare_frame(frame, tensor, {.isa = "reference"}) &&
                         prepare_frame(frame, tensor, {.fit = Fit::Letterbox}) &&
                         minirt_prepare_frame(&c_frame, &c_tensor, &c_options, &mapping) == nullptr;
  const long after = heap.calls;
  CHECK(succeeded);
  CHECK(after == before);
  check_prepared(elements, {tensor.data<float>(), tensor.data<float>() + tensor.size()}, 0);
  std::vector<float> box{1, 1, 2, 4};
  minirt_box_to_frame(&mapping, box.data());
  check_prepared(box, {2, 2, 4, 6});

  minirt_error* const error = minirt_prepare_frame(nullptr, &c_tensor, nullptr, nullptr);
  CHECK(minirt_error_code(error) == MINIRT_ERROR_INVALID_ARGUMENT);
  minirt_error_free(error);
  const minirt_frame unsized{};
  minirt_error* const size_error = minirt_prepare_frame(&unsized, &c_tensor, &c_options, nullptr);
  CHECK(std::string(minirt_error_message(size_error)) == "frame.size is 0; set it to sizeof frame");
  minirt_error_free(size_error);
}

}  // namespace
}  // namespace minirt::test
