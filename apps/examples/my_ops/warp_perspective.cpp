// my_ops::warp_perspective(image[H,W], matrix[3,3]) -> [8,8], as OpenCV's warpPerspective: inverse mapping, bilinear,
// and a border of zeros. It shows a CUDA entry.
#include "operators.h"
#include "warp_pixel.h"

namespace my_ops {
namespace {

Warp warp_of(const mp::RunContext& node) {
  const mp::Input image = node.input(0);
  return {image.data<float>(), image.dim(0), image.dim(1), node.input(1).data<float>(), node.output(0).data<float>()};
}

struct WarpPerspective {
  static void infer_shapes(const mp::ShapeContext& node) {
    node.require(node.input(0).rank() == 2, "image must have the shape [H,W]");
    node.require(node.input(1).shape() == mp::Shape{3, 3}, "matrix must have the shape [3,3]");
    node.set_output_shape(0, {kWarpedSize, kWarpedSize});
  }

  static void run(const mp::RunContext& node) {
    const Warp warp = warp_of(node);
    for (int y = 0; y < kWarpedSize; ++y) {
      for (int x = 0; x < kWarpedSize; ++x) warp_pixel(warp, x, y);
    }
  }

#ifdef MY_OPS_CUDA
  static void run_cuda(const mp::RunContext& node) {
    if (const char* error = launch_warp(warp_of(node), node.stream())) node.fail(error);
  }
#endif
};

}  // namespace

mp::Definition define_warp_perspective() {
  return mp::define<WarpPerspective>("my_ops", "warp_perspective").inputs(2).outputs(1);
}

}  // namespace my_ops
