// The plain convolutions and matrix products against worked examples.
#include <doctest/doctest.h>

#include "kernels/products/trial.h"

namespace minirt::kernels {
namespace {

TEST_CASE("the plain twins compute worked examples") {
  const Floats x = {1, 2, 3, 4, 5, 6};  // Three pixels of two channels.
  const Floats weight = {1, 10, 100, 1000};
  const Floats bias = {-5000, 1};
  const Floats residual = {-1, -2, -3, -4, -5, -6};
  ConvParams params{.window = {.width = {.input = 3, .output = 3, .kernel = 2, .pad_begin = 1},
                               .input_pixel_stride = 2,
                               .output_pixel_stride = 1},
                    .input_channels = 2,
                    .output_channels = 1,
                    .residual_pixel_stride = 1};
  Floats y(3);
  reference::conv(params, {x.data(), weight.data(), nullptr, nullptr, y.data()}, 0, 3);
  CHECK(y == Floats{2010, 4231, 6453});

  params.epilogue = {{UnaryOp::Relu}, {UnaryOp::Neg}};
  reference::conv(params, {x.data(), weight.data(), bias.data(), residual.data(), y.data()}, 0, 3);
  CHECK(y == Floats{1, 2, -1450});

  params.epilogue = {};
  params.window.width = {.input = 3, .output = 5, .kernel = 2, .stride = 2, .pad_begin = 1};
  y.resize(5);
  reference::conv_transpose(params, {x.data(), weight.data(), nullptr, nullptr, y.data()}, 0, 5);
  CHECK(y == Floats{2010, 403, 4030, 605, 6050});

  y.resize(6);
  reference::matmul({3, 2, 2, 2, 2, 1, 0, 2, 2}, {x.data(), weight.data(), bias.data(), nullptr, y.data()}, 0, 3);
  CHECK(y == Floats{-4598, 4021, -4194, 8061, -3790, 12101});
}

}  // namespace
}  // namespace minirt::kernels
