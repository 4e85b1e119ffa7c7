// The nodes that lowering joins to save a device launches: when it does, and that they are right on every back end.

#include <doctest/doctest.h>

#include "lowered.h"

namespace minirt::test {
namespace {

void check_device_fusion(const std::string& graph, std::string_view expected) {
  INFO(graph);
  CHECK(operations(lowered(graph, {})) == expected);
  check_against_reference(graph, 1e-4);
}

TEST_CASE("squeeze and excitation become one node, unless a part is needed elsewhere or gates another image") {
  const auto block = [](std::string_view pool, std::string_view rest) {
    return ir::text("input x: float32[2,8,3,5]; input z: float32[2,8,3,5]; m = ", pool, R"(
      s = Conv(m, float32[3,8,1,1] random, float32[3] random); h = Relu(s)
      e = Conv(h, float32[8,3,1,1] random); g = Sigmoid(e); )",
                    rest);
  };
  check_device_fusion(block("GlobalAveragePool(x)", "y = Mul(g, x); output y"), "SqueezeExcite");
  check_device_fusion(block("ReduceMean(x, int64[2]{-1,2})", "p = Mul(x, g); y = Relu(p); output y"), "SqueezeExcite");
  check_device_fusion(block("GlobalAveragePool(x)", "y = Mul(z, g); output y"),
                      "GlobalAveragePool Conv+Relu Conv+Sigmoid Mul");
  check_device_fusion(block("GlobalAveragePool(x)", "y = Mul(x, g); output y, h"),
                      "GlobalAveragePool Conv+Relu Conv+Sigmoid Mul");
  check_device_fusion(block("ReduceMean(x, int64[2]{0,2})", "y = Mul(x, g); output y"),
                      "ReduceMean Conv+Relu Conv+Sigmoid Mul");
}

TEST_CASE("a first layer takes in the shifts of its pixels, but not terms that round them") {
  const auto with_term = [](int term) {
    return operations(
        lowered(ir::text("input x: float32[1,3,4,4]; const t: float32[] = {", term,
                         "}; a = Add(x, t); r = Sub(a, t); y = Conv(r, float32[4,3,1,1] random); output y"),
                {.edge_layers = true}));
  };
  CHECK(with_term(128) == "Add+Sub+Conv");
  CHECK(with_term(12582912) == "Add+Sub Conv");
}

TEST_CASE("a layer normalization takes the Add before it, and gives the sum to its other readers") {
  const auto graph = [](std::string_view shapes, std::string_view rest) {
    return ir::text("input a: float32", shapes, "; const w: float32[8] = random; s = Add(a, b); ", rest);
  };
  constexpr std::string_view kAlike = "[2,3,8]; input b: float32[2,3,8]";
  check_device_fusion(graph(kAlike, "y = LayerNormalization(s, w, w); output y"), "Add+LayerNormalization");
  check_device_fusion(graph(kAlike, "t = Softmax(s); n = RMSNormalization(s, w); y = Mul(n, t); output y"),
                      "Add+RMSNormalization Softmax Mul");
  check_device_fusion(
      graph("[?,1,8]; input b: float32[1,?,8]", "n = LayerNormalization(s, w); y = Mul(n, s); output y"),
      "Add+LayerNormalization Mul");
  check_device_fusion(graph("[2,3,8]; input b: float32[8]", "y = LayerNormalization(s, w); output y"),
                      "Add LayerNormalization");
  check_device_fusion(graph(kAlike, "y = LayerNormalization(s, w, axis=1); output y"), "Add LayerNormalization");
}

TEST_CASE("a normalization takes one residual and the activations round it") {
  for (const char* image : {"x = Identity(i)", "x = Conv(i, float32[8,8,1,1] random)"}) {
    const std::string start = ir::text("input i: float32[2,8,3,4]; const w: float32[8] = random; ", image);
    const auto check = [&](std::string_view rest, std::string_view expected) {
      check_device_fusion(ir::text(start, "; ", rest), ir::text(image[4] == 'I' ? "Identity " : "Conv ", expected));
    };
    check("n = InstanceNormalization(x, w, w); t = Tanh(n); s = Add(x, t); y = Relu(s); output y",
          "InstanceNormalization+Tanh+Add+Relu");
    check("n = GroupNormalization(x, w, w, num_groups=2); s = Add(n, i); y = Add(s, x); output y",
          "GroupNormalization+Add Add");
    check("n = InstanceNormalization(x, w, w); y = Relu(n); output y, n", "InstanceNormalization Relu");
  }
}

}  // namespace
}  // namespace minirt::test
