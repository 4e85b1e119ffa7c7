// Sampling, region pooling, suppression, DeformConv and Col2Im. Long lists of results come from ONNX Runtime.
#include <doctest/doctest.h>

#include "ir/failure.h"
#include "support/alike.h"
#include "support/run.h"

namespace minirt::test {
namespace {

TEST_CASE("GridSample pads with zeros, the border or a reflection") {
  // With aligned corners the points lie at -1.5, 0.5, 1.5 and 2.5.
  check_outputs(
      R"(input x: float32[1,1,3]; const grid: float32[1,4,1] = {-2.5,-0.5,0.5,1.5}
      zeros = GridSample(x, grid, align_corners=1)
      border = GridSample(x, grid, align_corners=1, padding_mode="border")
      reflection = GridSample(x, grid, align_corners=1, padding_mode="reflection")
      nearest = GridSample(x, grid, align_corners=1, mode="nearest")
      output zeros, border, reflection, nearest)",
      {"float32[1,1,3]{2,4,8}"},
      {"float32[1,1,4]{0,3,6,4}", "float32[1,1,4]{2,3,6,8}", "float32[1,1,4]{6,3,6,6}", "float32[1,1,4]{0,2,8,8}"});
  check_outputs(R"(opset 16; input x: float32[1,2,2,3]; const grid: float32[1,1,2,2] = {0.9,-0.5,0.3,-0.8}
      y = GridSample(x, grid, mode="bicubic", padding_mode="reflection"); output y)",
                {"float32[1,2,2,3]{-0.8,-0.9,0.6,-0.6,0,-0.1,0,0.2,0.9,-0.3,0.9,-0.5}"},
                {"float32[1,2,1,2]{0.855937, -0.285655, 1.01944, 0.551549}"});
}

TEST_CASE("GridSample takes integers, and points that are nowhere") {
  check_outputs(R"(input grid: float32[1,4,1]; y = GridSample(int32[1,1,2]{16777217,5}, grid); output y)",
                {"float32[1,4,1]{-0.5,nan,inf,-1e30}"}, {"int32[1,1,4]{16777217,0,0,0}"});
}

TEST_CASE("AffineGrid maps the centres of the pixels") {
  check_outputs(R"(input theta: float32[1,2,3]
      y = AffineGrid(theta, int64[4]{1,3,1,2}); z = AffineGrid(theta, int64[4]{1,3,2,2}, align_corners=1); output y, z)",
                {"float32[1,2,3]{2,0,1, 1,10,0}"},
                {"float32[1,1,2,2]{0,-0.5,2,0.5}", "float32[1,2,2,2]{-1,-11,3,-9,-1,9,3,11}"});
  check_alike(R"(input x: float32[1,2,3,4,5]
      grid = AffineGrid(float32[1,3,4]{1,0,0,0, 0,1,0,0, 0,0,1,0}, int64[5]{1,2,3,4,5}); y = GridSample(x, grid); output y, x)");
}

TEST_CASE("RoiAlign shifts by half a pixel from opset 16 on") {
  check_outputs(R"(opset 10; input x: float32[2,1,2,3]
      y = RoiAlign(x, float32[2,4]{0,0,4,2, 1,1,1.5,9}, int64[2]{1,0}, output_width=2, spatial_scale=0.5); output y)",
                {"float32[2,1,2,3]{1,2,3,4,5,6,-1,-2,-4,-8,-16,-32}"},
                {"float32[2,1,1,2]{-6.75, -13.5, 2.375, 2.625}"});
  check_outputs(R"(opset 16; input x: float32[2,1,2,3]; const boxes: float32[2,4] = {0,0,4,2, 1,1,1.5,9}
      y = RoiAlign(x, boxes, int64[2]{1,0}, output_width=2, spatial_scale=0.5)
      z = RoiAlign(x, boxes, int64[2]{1,0}, mode="max", sampling_ratio=2, spatial_scale=0.5); output y, z)",
                {"float32[2,1,2,3]{1,2,3,4,5,6,-1,-2,-4,-8,-16,-32}"},
                {"float32[2,1,1,2]{-1, -2, 1.65625, 1.71875}", "float32[2,1,1,1]{0, 3.75}"});
}

TEST_CASE("RoiAlign gives 0 for a box that is absurd or inside out") {
  check_outputs(R"(input x: float32[1,1,2,2]; const boxes: float32[2,4] = {-1e30,nan,inf,1e30, 2,2,0,0}
      y = RoiAlign(x, boxes, int64[2]{0}); z = RoiAlign(x, boxes, int64[2]{0}, mode="max"); output y, z)",
                {"float32[1,1,2,2]{-1}"}, {"float32[2,1,1,1]{0}", "float32[2,1,1,1]{0}"});
}

TEST_CASE("MaxRoiPool takes whole pixels, and gives 0 outside the image") {
  check_outputs(
      R"(input x: float32[1,1,2,3]; y = MaxRoiPool(x, float32[2,5]{0,0,0,2,1, 0,2,0,3,0}, pooled_shape=[1,2]); output y)",
      {"float32[1,1,2,3]{-1,-5,-3,-4,-2,-6}"}, {"float32[2,1,1,2]{-1,-2,-3,0}"});
}

TEST_CASE("NonMaxSuppression selects for each class, and sizes its output as it runs") {
  // Boxes 0 and 1 overlap by exactly a half. Box 2 has its corners the other way round.
  const Model model = load(R"(input most: int64[]; input overlap: float32[]; input least: float32[1]
      y = NonMaxSuppression(float32[1,3,4]{0,0,1,2, 0,0,1,1, 6,6,5,5}, float32[1,2,3]{0.5,0.5,0.2, 0.1,0.8,0.9}, most, overlap, least)
      output y)");
  const auto check = [&](const char* most, const char* overlap, const char* least, const char* expected) {
    const Tensors outputs = run(model, {parse_tensor(most), parse_tensor(overlap), parse_tensor(least)});
    CHECK(difference(outputs[0], parse_tensor(expected)) == "");
  };
  check("int64[]{9}", "float32[]{0.4}", "float32[1]{0}", "int64[4,3]{0,0,0, 0,0,2, 0,1,2, 0,1,1}");
  check("int64[]{9}", "float32[]{0.5}", "float32[1]{0.2}", "int64[4,3]{0,0,0, 0,0,1, 0,1,2, 0,1,1}");
  check("int64[]{1}", "float32[]{0.5}", "float32[1]{0}", "int64[2,3]{0,0,0, 0,1,2}");
  check("int64[]{9}", "float32[]{0.5}", "float32[1]{1}", "int64[0,3]{}");
  check_outputs(R"(input boxes: float32[1,3,4]
      y = NonMaxSuppression(boxes, float32[1,1,3]{3,2,-inf}, int64[]{9}, center_point_box=1); output y)",
                {"float32[1,3,4]{0,0,2,2, 1,1,2,2, 3,0,2,2}"}, {"int64[2,3]{0,0,0, 0,0,2}"});
}

TEST_CASE("DeformConv moves and masks each tap") {
  check_outputs(R"(input x: float32[1,2,2,2]; input offsets: float32[1,4,1,1]; input mask: float32[1,2,1,1]
      y = DeformConv(x, float32[1,2,1,1]{1,100}, offsets, float32[1]{0.25}, mask, offset_group=2, strides=[2,2]); output y)",
                {"float32[1,2,2,2]{1,2,3,4, 5,6,7,8}", "float32[1,4,1,1]{1,0.5, -0.5,1}", "float32[1,2,1,1]{2,1}"},
                {"float32[1,1,1,1]{307.25}"});
}

TEST_CASE("DeformConv without offsets is Conv, over several tiles") {
  check_alike(R"(input x: float32[2,40,19,23]; const w: float32[6,20,3,3] = random; const b: float32[6] = random
      y = DeformConv(x, w, float32[2,18,17,11]{0}, b, group=2, strides=[1,2], dilations=[2,1], pads=[1,0,1,0])
      z = Conv(x, w, b, group=2, strides=[1,2], dilations=[2,1], pads=[1,0,1,0]); output y, z)");
  check_alike(R"(input x: float32[1,2,3,4,5]; input w: float32[3,2,2,3,2]
      y = DeformConv(x, w, float32[1,36,2,2,4]{0}); z = Conv(x, w); output y, z)");
}

TEST_CASE("Col2Im adds overlapping blocks") {
  check_outputs(R"(input x: int16[1,4,3]; y = Col2Im(x, int64[2]{1,3}, int64[2]{1,2}, pads=[0,1,0,0]); output y)",
                {"int16[1,4,3]{1,2,3, 10,20,30, 4,5,6, 40,50,60}"}, {"int16[1,2,1,3]{12,23,30, 45,56,60}"});
}

TEST_CASE("a vision operator that cannot be computed is refused with the cause") {
  const auto refused = [](const char* node, const char* words) {
    check_refused(ir::text("input x: float32[1,1,2,2]; input rows: float32[1,1,4]; y = ", node, "; output y"), words);
  };
  refused("GridSample(x, float32[1,1,1,3]{0})", "but is [1,1,1,3]");
  refused("AffineGrid(float32[1,2,3]{0}, int64[4]{1,1,-1,2})", "negative");
  refused("RoiAlign(x, float32[1,4]{0}, int64[1]{1})", "the batch has 1");
  refused("RoiAlign(x, float32[1,4]{0}, int64[1]{0}, sampling_ratio=4097)", "from 0 to 4096, but is 4097");
  refused("MaxRoiPool(x, float32[1,5]{nan}, pooled_shape=[1,1])", "the batch has 1");
  refused("MaxRoiPool(x, float32[1,5]{0}, pooled_shape=[0,1])", "must be positive");
  refused("NonMaxSuppression(rows, float32[1,1,2]{1})", "but is [1,1,2]");
  refused("NonMaxSuppression(rows, float32[1,1,1]{1}, int64[]{1}, float32[]{2})", "iou_threshold");
  refused("DeformConv(x, float32[1,1,1,1]{1}, x)", "must be [1,2,2,2]");
  refused("Col2Im(rows, int64[2]{3,3}, int64[2]{1,1})", "must have 9 blocks");
}

}  // namespace
}  // namespace minirt::test
