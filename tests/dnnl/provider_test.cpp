// oneDNN against the plain loops, which makes each a second opinion on the other.
#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "ir/failure.h"
#include "support/run.h"

namespace minirt::test {
namespace {

/// One Model serves Sessions of several thread counts, for which oneDNN may want its weights in different layouts.
/// Returns the kernels that ran.
std::string check_provider(const std::string& graph) {
  INFO(graph);
  const Model reference = load(graph, reference_options());
  const Tensors inputs = random_inputs(reference);
  const Tensors expected = run(reference, inputs);
  const Model model = load(graph, {.provider = Provider::Dnnl});
  std::string kernels;
  for (const int threads : {1, 2}) {
    Session session = *Session::create(model, {.threads = threads});
    for (int repetition = 0; repetition < 2; ++repetition) {
      CHECK(difference(run(session, inputs).front(), expected.front()) == "");
    }
    const Plan plan = *session.plan();
    for (const PlanStep& step : plan.steps) {
      CHECK((step.flops == 0 || step.kernel.find("_dnnl_") != std::string::npos));
      if (threads == 1) kernels += step.kernel + " ";
    }
  }
  CHECK(kernels.find("_dnnl_") != std::string::npos);
  return kernels;
}

std::string declare(const char* name, const ir::Dims& shape, bool is_constant) {
  return ir::text(is_constant ? "const " : "input ", name, ": float32", shape, is_constant ? " = random" : "");
}

/// Makes y of `p`, which has this shape, with some of: an activation, a residual and another activation.
std::string random_epilogue(Random& random, const ir::Dims& shape) {
  const auto function = [&] {
    constexpr const char* kFunctions[] = {"Identity", "Identity", "Relu", "LeakyRelu", "HardSigmoid", "Tanh", "Elu"};
    return kFunctions[random.integer(0, std::ssize(kFunctions) - 1)];
  };
  const std::string first = ir::text("\ninput z: float32", shape, "; a = ", function(), "(p); ");
  const char* sum = random.chance(0.7F) ? "s = Add(a, z)" : "s = Identity(a)";
  return ir::text(first, sum, "; y = ", function(), "(s); output y");
}

int64_t random_group_width(Random& random, int64_t groups) {
  return random.chance(0.3F) ? 8 * random.integer(1, groups > 1 ? 2 : 9) : random.integer(1, 20);
}

TEST_CASE("convolutions of any geometry, with any epilogue") {
  Random random(5);
  for (int round = 0; round < 150; ++round) {
    const int64_t groups = random.chance(0.5F) ? 1 : random.integer(2, 19);
    const bool is_depthwise = groups > 1 && random.chance(0.5F);
    const int64_t inputs = is_depthwise ? 1 : random_group_width(random, groups);
    const int64_t outputs = groups * (is_depthwise ? 1 : random_group_width(random, groups));
    const bool is_pointwise = random.chance(0.2F);
    const int64_t widest_pad = is_pointwise ? 0 : random.integer(0, 4);
    ir::Dims x{random.integer(1, 2), groups * inputs}, y{x[0], outputs}, weight{outputs, inputs};
    ir::Dims strides, dilations, pads, pads_end;
    for (int64_t axes = random.integer(1, 3); axes > 0; --axes) {
      weight.push_back(is_pointwise ? 1 : random.integer(1, 3));
      strides.push_back(random.chance(0.5F) ? 1 : random.integer(2, 3));
      dilations.push_back(random.chance(0.7F) ? 1 : 2);
      pads.push_back(random.integer(0, widest_pad));
      pads_end.push_back(random.integer(0, widest_pad));
      const int64_t reach = ((weight.back() - 1) * dilations.back()) + 1 - pads.back() - pads_end.back();
      x.push_back(std::max(reach, random.integer(1, x.rank() == 2 ? 30 : 7)));
      y.push_back(((x.back() - reach) / strides.back()) + 1);
    }
    pads.append(pads_end);
    const std::string weights = declare("w", weight, random.chance(0.7F));
    const char* bias = random.chance(0.7F) ? ", b" : "";
    check_provider(ir::text("input x: float32", x, "; ", weights, "; const b: float32[", outputs,
                            "] = random\nsmall = Mul(x, float32[]{0.125}); p = Conv(small, w", bias, ", group=", groups,
                            ", strides=", strides, ", dilations=", dilations, ", pads=", pads, ")",
                            random_epilogue(random, y)));
  }
}

TEST_CASE("matrix products of any shape, with any epilogue") {
  Random random(6);
  for (int round = 0; round < 150; ++round) {
    const auto length = [&] { return random.chance(0.2F) ? 1 : random.integer(2, 70); };
    ir::Dims a, b, y;
    for (int64_t axes = random.integer(0, 3); axes > 0; --axes) {
      y.push_back(random.integer(1, 3));
      a.push_back(random.chance(0.8F) ? y.back() : 1);
      b.push_back(a.back() == y.back() && random.chance(0.5F) ? 1 : y.back());
    }
    const int64_t rows = length(), depth = length(), columns = length();
    a.append(ir::Dims{rows, depth});
    b.append(ir::Dims{depth, columns});
    y.append(ir::Dims{rows, columns});
    const std::string weights = declare("b", b, random.chance(0.5F));
    const char* bias = random.chance(0.5F) ? "Add(m, c)" : "Identity(m)";
    check_provider(ir::text("input x: float32", a, "; ", weights, "; const c: float32[", columns,
                            "] = random\nm = MatMul(x, b); p = ", bias, random_epilogue(random, y)));
  }
}

TEST_CASE("every epilogue, whether or not oneDNN has its functions") {
  for (const char* product : {
           "input x: float32[1,24,7,5]; const w: float32[24,24,3,3] = random; p = Conv(x, w, pads=[1,1,1,1])",
           "input x: float32[1,24,7,5]; const w: float32[24,24,1,1] = random; p = Conv(x, w)",
           "input x: float32[1,24,7,5]; const w: float32[24,1,1,1] = random; p = Conv(x, w, group=24)",
           "input x: float32[2,9,21]; const w: float32[21,21] = random; p = MatMul(x, w)",
       }) {
    for (const char* function :
         {"Relu(p)", "LeakyRelu(p, alpha=0.3)", "Clip(p, float32[]{-0.5}, float32[]{0.25})", "HardSigmoid(p)",
          "Clip(p, float32[]{1}, float32[]{-1})", "HardSwish(p)", "Sigmoid(p)", "Swish(p, alpha=1.5)", "Tanh(p)",
          "Gelu(p)", R"(Gelu(p, approximate="tanh"))", "Softsign(p)"}) {
      check_provider(ir::text(product, "; a = ", function, "; s = Add(a, x); y = Relu(s); output y"));
    }
  }
}

TEST_CASE("an activation and a residual become post-ops") {
  const std::string kernels = check_provider(R"(input x: float32[8,32]; const w: float32[32,32] = random
      p = MatMul(x, w); a = Tanh(p); s = Add(a, x); y = Relu(s); output y)");
  CHECK(kernels.find(' ') + 1 == kernels.size());
}

TEST_CASE("a residual that oneDNN would get wrong is added afterwards") {
  for (const char* product : {"[1,16,6,6]; p = Conv(x, float32[16,4,3,3] random, group=4, pads=[1,1,1,1])",
                              "[1,40,1,1]; p = Conv(x, float32[40,1,3,3] random, group=40, pads=[1,1,1,1])"}) {
    check_provider(ir::text("input x: float32", product, "; y = Add(p, x); output y"));
  }
}

TEST_CASE("parts of a concatenation, as input and as output") {
  check_provider(R"(input x: float32[1,6,9,8]; const u: float32[10,6,3,3] = random; const v: float32[10,10,1,1] = random
      a = Conv(x, u); p = Conv(a, v); b = Add(p, a); y = Concat(a, b, axis=1); output y)");
}

TEST_CASE("matrix products with transposes, factors and broadcasting") {
  for (const bool is_constant : {false, true}) {
    for (const auto& [shape, graph] : std::vector<std::pair<ir::Dims, const char*>>{
             {{37, 19},
              "input a: float32[5,19]; const c: float32[37] = random; y = Gemm(a, b, c, transB=1, alpha=0.5, "
              "beta=2.0)"},
             {{19, 37}, "input a: float32[19,5]; input c: float32[5,1]; y = Gemm(a, b, c, transA=1)"},
             {{70}, "input a: float32[70]; y = MatMul(a, b)"},
             {{70, 300}, "input a: float32[1,70]; y = MatMul(a, b)"},
             {{3, 1, 7, 9}, "input a: float32[1,4,5,7]; y = MatMul(a, b)"},
             {{2, 11, 3, 8}, "input a: float32[2,3,5,8]; t = Transpose(b, perm=[0,2,3,1]); y = MatMul(a, t)"},
             {{1, 6}, "input a: float32[4,9]; e = Expand(b, int64[2]{9,6}); y = MatMul(a, e)"},
         }) {
      check_provider(ir::text(declare("b", shape, is_constant), "; ", graph, "; output y"));
    }
  }
}

TEST_CASE("an empty sum is zero") {
  const Model model =
      load("input a: float32[2,0]; input b: float32[0,2]; y = MatMul(a, b); output y", {.provider = Provider::Dnnl});
  CHECK(difference(run(model, random_inputs(model)).front(), parse_tensor("float32[2,2]{0,0,0,0}")) == "");
}

}  // namespace
}  // namespace minirt::test
