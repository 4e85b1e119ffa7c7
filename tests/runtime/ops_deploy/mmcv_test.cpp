// MMCV's sampling operators. tests/cases/deploy holds whole exports.
#include <doctest/doctest.h>

#include "minirt/plugin.hpp"
#include "support/alike.h"
#include "support/node.h"

namespace minirt::test {
namespace {

TEST_CASE("grid_sampler numbers its modes as PyTorch does, and samples volumes too") {
  check_alike(R"(input x: float32[1,2,5,4]; input g: float32[1,3,3,2]
      y = mmdeploy.grid_sampler(x, g, interpolation_mode=2, padding_mode=2, align_corners=1)
      z = GridSample(x, g, mode="cubic", padding_mode="reflection", align_corners=1); output y, z)",
              0);
  check_alike(R"(input x: float32[1,2,3,5,4]; input g: float32[1,2,3,3,3]
      y = mmcv.grid_sampler(x, g); z = GridSample(x, g); output y, z)",
              0);
  check_node_refused("mmcv.grid_sampler(a, b, padding_mode=3)", {"float32[1,1,1,1]{0}", "float32[1,1,1,2]{0}"},
                     "'padding_mode' is 3");
}

TEST_CASE("MMCVModulatedDeformConv2d takes one number for both axes, and pads by 0") {
  const std::string inputs = R"(input x: float32[1,2,7,7]; input o: float32[1,18,3,3]; input m: float32[1,9,3,3]
      const w: float32[3,2,3,3] = random; )";
  check_alike(inputs + "y = mmcv.MMCVModulatedDeformConv2d(x, o, m, w, stride=2)\n" +
                  "z = DeformConv(x, w, o, _, m, strides=[2,2]); output y, z",
              0);
  check_refused(inputs + "y = mmcv.MMCVModulatedDeformConv2d(x, o, m, w); output y", "must be [1,9,5,5]");
  check_refused(inputs + "y = mmcv.MMCVModulatedDeformConv2d(x, o, m, w, stride=2, deformable_group=1); output y",
                "'deformable_group' would be ignored");
}

TEST_CASE("deformable attention sums weighted samples of each map, with zeros outside") {
  // A map of 1x2 from position 1 on, and one of 1x1 at position 0. Each is sampled twice.
  const auto inputs = [](const char* starts) {
    return Literals{"float32[1,3,1,1]{100,1,3}", "int32[2,2]{1,2, 1,1}", starts,
                    "float32[1,1,1,2,2,2]{0.5,0.5, 0.75,0.5, 0,0.5, 3,3}", "float32[1,1,1,2,2]{1,10, 2,7}"};
  };
  constexpr const char* kCall = "mmcv.MMCVMultiScaleDeformableAttention(a, b, c, d, e, im2col_step=64)";
  check_node(kCall, inputs("int32[2]{1,0}"), {"float32[1,1,1]{132}"});
  check_node_refused(kCall, inputs("int32[2]{2,0}"), "feature map 0 of 1 by 2 from position 2");
  check_node_refused(kCall, inputs("int32[2]{1,-1}"), "feature map 1");
}

struct Seven {
  float operator()(float /*x*/) const { return 7; }
};

TEST_CASE("the user's own operator of the same name goes first, with attributes of its own") {
  for (const auto& [domain, name] : {std::pair{"mmdeploy", "grid_sampler"}, {"TRT", "EfficientNMS_TRT"}}) {
    const plugin::Definition own = plugin::define_elementwise<Seven>(domain, name);
    const Model model =
        load(ir::text("input x: float32[2]; y = ", domain, ".", name, "(x, odd=1); output y"), {.operators = {&own}});
    CHECK(difference(run(model, random_inputs(model)).front(), parse_tensor("float32[2]{7}")) == "");
  }
}

}  // namespace
}  // namespace minirt::test
