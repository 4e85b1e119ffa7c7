// The built-in Plugin names, and the reading of `info`.
#include <doctest/doctest.h>

#include "ir/graph.h"
#include "ops/plugin/plugin_info.h"
#include "support/run.h"

namespace minirt::test {
namespace {

using runtime::parse_plugin_info;

TEST_CASE("the activations answer to their name, as a Plugin and as an op type") {
  const auto check = [](const std::string& name, std::string_view expected) {
    for (const std::string& node : {name + "(x, x)", "Plugin(x, x, name=\"" + name + "\", info=\"not JSON {\")"}) {
      check_outputs("input x: float32[4]; y = " + node + "; output y", {"float32[4]{-4,-1,1.5,4}"}, {expected});
    }
  };
  check("MYSELU", "float32[4]{-0.07194484,-0.26894142,1.22636171,3.92805516}");
  check("HSwish", "float32[4]{0,-0.33333333,1.125,4}");
  check("HSigmoid", "float32[4]{0,0.33333333,0.75,1}");
}

TEST_CASE("they fuse into a convolution") {
  const std::string steps = planned_operations(R"(
    input x: float32[1,3,4,4]; const w: float32[2,3,1,1] = random
    c = Conv(x, w); y = Plugin(c, float32[3]{0}, name="HSwish"); output y)");
  CHECK_MESSAGE(steps.find("Conv+HSwish") != std::string::npos, steps);
}

TEST_CASE("a name that is unknown, a standard operator's or Plugin itself is refused") {
  for (const std::string name : {"Unknown", "Relu", "Plugin"}) {
    check_refused("input x: float32[1]; y = Plugin(x, name=\"" + name + "\"); output y", "Plugin '" + name + "'");
  }
  check_refused("input x: float32[1]; y = Plugin(x); output y", "'name'");
  check_refused(R"(input x: float32[1]; y = Plugin(x, name="DCNv2"); output y)", "has 1 input, but needs 3 to 4");
}

TEST_CASE("DCNv2 reads dy, dx and a mask logit, and pads by 1") {
  // The padded 1x1 image gives 3x3 outputs. All sample one pixel lower and half a pixel to the left.
  check_outputs(R"(
    input x: float32[1,1,1,1]
    om = Expand(float32[1,3,1,1]{1,-0.5,0}, int64[4]{1,3,3,3})
    y = Plugin(x, om, float32[1,1,1,1]{2}, float32[1]{10}, name="DCNv2", info=""); output y)",
                {"float32[1,1,1,1]{8}"}, {"float32[1,1,3,3]{10,14,14, 10,10,10, 10,10,10}"});
}

TEST_CASE("DCNv2 takes its geometry from info") {
  ir::Model model = parse_model(R"(
    input x: float32[2,4,9,8]; input om: float32[2,54,3,6]; const w: float32[3,4,3,3] = random
    y = Plugin(x, om, w, name="DCNv2")
    offsets, logits = Split(om, int64[2]{36,18}, axis=1); mask = Sigmoid(logits)
    z = DeformConv(x, w, offsets, _, mask, strides=[2,1], pads=[0,1,0,1], dilations=[2,2], offset_group=2)
    output y, z)");
  model.graph->nodes().front().attributes.set(
      {"info", R"({"stride": [2, 1], "padding": [0, 1], "dilation": 2, "deformable_groups": 2})"});
  const Model loaded = load(std::move(model));
  const Tensors outputs = run(loaded, random_inputs(loaded));
  CHECK(difference(outputs[0], outputs[1]) == "");

  const std::string inputs = "input x: float32[1,1,4,4]; input om: float32[1,27,4,4]; input w: float32[1,1,3,3]\n";
  check_refused(inputs + "y = DCNv2(x, om, w, stride=0); output y", "'stride'");
  check_refused(inputs + "y = DCNv2(x, om, w, deformable_groups=2); output y", "54");
  check_refused(inputs + "y = DCNv2(x, om, w, stride=2); output y", "DCNv2");
}

TEST_CASE("MyScatterND takes indices of either width") {
  for (const std::string type : {"int32", "int64"}) {
    check_outputs(
        "input x: float32[3]; y = Plugin(x, " + type + R"([1,1]{-1}, float32[1]{9}, name="MyScatterND"); output y)",
        {"float32[3]{1,2,3}"}, {"float32[3]{1,2,9}"});
  }
}

TEST_CASE("a JSON object becomes typed attributes") {
  const ir::Attributes expected{{"i", -3},
                                {"f", 2.5F},
                                {"yes", 1},
                                {"huge", 0x1p64F},
                                {"s", "一段\n"},
                                {"ints", ir::Dims{1, 2, 3, 4}},
                                {"none", ir::Dims{}},
                                {"floats", std::vector<float>{1, 2.5F}},
                                {"strings", std::vector<std::string>{"a", "b"}},
                                {"inner.k", 7}};
  CHECK(parse_plugin_info(R"( {"i": -3, "f": 2.5, "yes": true, "huge": 18446744073709551615, "s": "一\u6bb5\n",
      "ints": [[1, 2], [3, 4]], "none": [], "floats": [1, 2.5], "strings": ["a", "b"], "inner": {"k": 7},
      "null": null, "mixed": [1, "a"], "objects": [{}]})") == expected);
}

TEST_CASE("other text gives no attributes, and an object beyond the limits is refused") {
  for (const char* info : {"", " ", "plain", "[1]", "3", R"({"a": 1)", "{\"a\": \"\xff\"}", R"({"a": 1e999})"}) {
    CHECK(parse_plugin_info(info).empty());
  }
  const auto nested = [](int depth) {
    return "{\"a\":" + std::string(depth, '[') + "1" + std::string(depth, ']') + "}";
  };
  CHECK(parse_plugin_info(nested(63)).get_ints("a") == std::vector<std::int64_t>{1});
  CHECK_THROWS_WITH(parse_plugin_info(nested(100'000)), "its info is nested deeper than the limit of 64 levels");
  std::string crowded = "{";
  for (int member = 0; member < 10'000; ++member) crowded += R"("a": 1,)";
  CHECK_THROWS_WITH(parse_plugin_info(crowded + R"("b": 2})"), "its info has more than the limit of 10000 members");
  CHECK_THROWS_AS(parse_plugin_info("{\"" + std::string(2000, 'k') + "\": 1}"), ir::Failure);
}

}  // namespace
}  // namespace minirt::test
