// A CPU back end that computes in float16 takes any mix of that and float32, in every primitive.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "backends/compound.h"
#include "backends/cpu_backend.h"
#include "runtime/backends/bare_plan.h"
#include "support/half_sums.h"
#include "support/numbers.h"
#include "support/run.h"

namespace minirt::test {
namespace {

using kernels::BinaryOp;
using kernels::ElementOp;
using kernels::UnaryOp;
using runtime::Backend;
using runtime::Operand;

bool lacks_half() { return !runtime::make_cpu_backend("")->computes_in_float16(); }

/// Makes a problem's operands. Those that come from any() are float16 where their bit of `halves` is set.
class Mix {
 public:
  Mix(const Backend& used, runtime::ThreadPool& threads, unsigned halves)
      : backend(used), plan(used, threads), halves_(halves) {}

  /// Seeded values that either type holds exactly.
  Operand any(const ir::Shape& shape, float low = -1, float high = 1) {
    return filled((halves_ >> count++ & 1) != 0 ? DType::Float16 : DType::Float32, shape, low, high);
  }
  Operand floats(const ir::Shape& shape) { return filled(DType::Float32, shape, -1, 1); }
  Operand filled(DType dtype, const ir::Shape& shape, float low, float high) {
    std::vector<float> values = random_.reals(ir::element_count(shape), low, high);
    for (float& value : values) value = static_cast<float>(Float16(value));
    return plan.holding(values, dtype, shape);
  }

  /// A channels-last image with a gap after each pixel.
  Operand image(int64_t channels, int64_t height, int64_t width) {
    return any({1, height, width, channels + 3}).sliced(3, 0, channels).permuted({0, 3, 1, 2});
  }

  const Backend& backend;
  BarePlan plan;
  int count = 0;

 private:
  unsigned halves_;
  Random random_{1};
};

/// An intermediate result of a formula.
Operand between(DType dtype) { return {{dtype}}; }

Operand as_constant(Operand operand) {
  operand.constant = true;
  return operand;
}

/// `emit` returns the output. With float16 throughout, the kernels must include `kernel`. The default tolerance is for
/// results that are rounded a few times, and not summed in float16.
void check_every_mix(std::string_view kernel, const std::function<Operand(Mix&)>& emit,
                     double tolerance = 2 * kHalfRoundoff) {
  runtime::ThreadPool threads(2);
  const auto plain = runtime::make_cpu_backend("reference");
  const auto fast = runtime::make_cpu_backend("");
  Mix twin(*plain, threads, 0);
  const Operand expected = emit(twin);
  twin.plan.run();
  const unsigned all = (1U << twin.count) - 1;
  for (unsigned halves = 0; halves <= all; ++halves) {
    Mix mix(*fast, threads, halves);
    const Operand y = emit(mix);
    const std::string names = mix.plan.run();
    INFO("mix ", halves, ": ", names);
    CHECK(difference(mix.plan.contents(y), twin.plan.contents(expected), halves == 0 ? kTolerance : tolerance) == "");
    if (halves == all) CHECK(names.find(kernel) != std::string::npos);
  }
}

kernels::ConvParams square_conv(const Operand& x, int64_t outputs, int64_t kernel, int64_t groups = 1) {
  const auto axis = [&](int64_t size) { return kernels::WindowAxis{size, size, kernel, 1, 1, kernel / 2, kernel / 2}; };
  return {.window = {1, {}, axis(x.shape[2]), axis(x.shape[3]), x.pixel_stride(), outputs + 3},
          .groups = groups,
          .input_channels = x.shape[1],
          .output_channels = outputs,
          .epilogue = {{UnaryOp::Swish, 1}, {UnaryOp::Relu}},
          .residual_pixel_stride = outputs + 3};
}

TEST_CASE("copies between the types are exact, however they are strided" * doctest::skip(lacks_half())) {
  const auto check = [](const char* kernel, const std::function<Operand(const Operand&)>& view) {
    const auto emit = [&](Mix& mix) {
      const Operand x = view(mix.any({3, 21, 18}));
      const Operand y = mix.any(x.shape);
      mix.backend.copy(mix.plan, x, y);
      return y;
    };
    check_every_mix(kernel, emit, 0);
  };
  check("copy_neon_fp16", [](const Operand& x) { return x.sliced(2, 1, 11); });
  check("copy_neon_fp16", [](const Operand& x) { return x.sliced(2, 1, 9, 2); });
  check("copy_neon_fp16", [](const Operand& x) { return x.sliced(2, 1, 1).broadcast_to({3, 21, 10}); });
  check("transpose_neon_fp16", [](const Operand& x) { return x.permuted({1, 2, 0}); });
  check("transpose_neon_fp16", [](const Operand& x) { return x.permuted({0, 2, 1}); });
  check_every_mix("widen_neon_fp16", [](Mix& mix) {
    const Operand y = mix.any({3, 40});
    mix.backend.copy(mix.plan, mix.filled(DType::UInt8, {40, 3}, 0, 255).permuted({1, 0}), y);
    return y;
  });
  check_every_mix("interleave_neon_fp16", [](Mix& mix) {
    const Operand a = mix.any({5, 19});
    const Operand b = mix.any({5, 19});
    const Operand y = mix.any({5, 38});
    mix.backend.interleave(mix.plan, a, b, y.sliced(1, 0, 19, 2));
    return y;
  });
}

TEST_CASE("elementwise steps take any mix" * doctest::skip(lacks_half())) {
  check_every_mix("unary_neon_fp16", [](Mix& mix) {
    const Operand x = mix.image(11, 3, 5);
    const Operand y = mix.image(11, 3, 5);
    mix.backend.unary(mix.plan, {UnaryOp::Gelu}, x, y);
    return y;
  });
  check_every_mix("binary_neon_fp16", [](Mix& mix) {
    const Operand gate = mix.any({11, 1, 1}).broadcast_to({1, 11, 3, 5});
    const Operand y = mix.image(11, 3, 5);
    mix.backend.binary(mix.plan, BinaryOp::Mul, y, gate, y, {UnaryOp::Sigmoid});
    return y;
  });
  static constexpr std::array<runtime::FormulaStep, 2> kSteps{
      {{ElementOp::Mul, {}, 1, 2, 1, 3}, {ElementOp::Add, {UnaryOp::Relu}, 3, 1, 1, 0}}};
  check_every_mix("formula_neon ", [](Mix& mix) {
    const auto& values = mix.plan.kept().keep(std::array<Operand, 4>{
        mix.any({70, 21}), mix.any({70, 21}), mix.any({21}).broadcast_to({70, 21}), between(DType::Float32)});
    mix.backend.formula(mix.plan, {values, kSteps});
    return values[0];
  });
}

TEST_CASE("elementwise steps take any mix, however their inputs repeat" * doctest::skip(lacks_half())) {
  for (const ir::Shape& shape : {ir::Shape{3, 1, 1100}, {3, 4, 1}, {1, 4, 1}, {1}, {1100}}) {
    check_every_mix("binary_neon_fp16", [&](Mix& mix) {
      const Operand a = mix.any({3, 4, 1100});
      const Operand b = mix.any(shape).broadcast_to(a.shape);
      const Operand y = mix.any(a.shape);
      mix.backend.binary(mix.plan, BinaryOp::PRelu, a, b, y, {});
      return y;
    });
  }
}

TEST_CASE("comparing and selecting take any mix" * doctest::skip(lacks_half())) {
  static constexpr std::array<runtime::FormulaStep, 2> kSteps{
      {{ElementOp::Less, {}, 1, 2, 1, 3, DType::Bool}, {ElementOp::Where, {}, 1, 2, 3, 0}}};
  const auto emit = [](Mix& mix) {
    const auto& values =
        mix.plan.kept().keep(std::array<Operand, 4>{mix.any({40}), mix.any({40}), mix.any({40}), between(DType::Bool)});
    mix.backend.formula(mix.plan, {values, kSteps});
    return values[0];
  };
  check_every_mix("masked_copy", emit, 0);
}

TEST_CASE("what lies between float16 operands may exceed their range" * doctest::skip(lacks_half())) {
  static constexpr std::array<runtime::FormulaStep, 2> kSteps{
      {{ElementOp::Mul, {}, 1, 1, 1, 2}, {ElementOp::Add, {UnaryOp::Sqrt}, 2, 1, 1, 0}}};
  check_every_mix("formula_neon ", [](Mix& mix) {
    const auto& values =
        mix.plan.kept().keep(std::array<Operand, 3>{mix.any({40}), mix.any({40}, 300, 900), between(DType::Float32)});
    mix.backend.formula(mix.plan, {values, kSteps});
    return values[0];
  });
  check_every_mix("formula_neon ", [](Mix& mix) {
    const Operand x = mix.any({40}, 300, 900);
    const Operand y = mix.any({40});
    mix.backend.binary(mix.plan, BinaryOp::Mul, x, x, y, {UnaryOp::Affine, 1e-6F});
    return y;
  });
}

TEST_CASE("convolutions take any mix" * doctest::skip(lacks_half())) {
  const auto check = [](const char* kernel, int64_t groups, bool is_constant, auto convolve) {
    const auto emit = [&](Mix& mix) {
      runtime::ConvOperands operands{mix.image(6, 5, 4), mix.any({12, 6 / groups, 3, 3}), mix.floats({12}),
                                     mix.image(12, 5, 4), mix.image(12, 5, 4)};
      operands.weight.constant = operands.bias.constant = is_constant;
      (mix.backend.*convolve)(mix.plan, square_conv(operands.x, 12, 3, groups), operands);
      return operands.y;
    };
    // Most windows of so small an image have at most six taps inside it.
    check_every_mix(kernel, emit, half_sum_tolerance(6 * 6 / groups));
  };
  check("conv_direct_neon_fp16", 1, true, &Backend::conv);
  check("conv_direct_neon_fp16", 1, false, &Backend::conv);
  check("conv_depthwise_neon_fp16", 6, true, &Backend::conv);
  check("conv_transpose_neon_fp16", 1, true, &Backend::conv_transpose);
}

TEST_CASE("a chain of convolutions takes any mix" * doctest::skip(lacks_half())) {
  // The images between the layers exceed any second-level cache.
  constexpr int64_t kWide = 256;
  runtime::ThreadPool threads(1);
  std::vector<float> expected;
  for (const auto& [isa, halves] : {std::pair("reference", 0U), {"", 0U}, {"", 3U}, {"", 1U}}) {
    const auto backend = runtime::make_cpu_backend(isa);
    Mix mix(*backend, threads, halves);
    const Operand x = mix.image(1, 130, 64);
    const Operand y = mix.image(1, 130, 64);
    std::array<runtime::ChainedConv, 2> layers{
        {{square_conv(x, kWide, 1), {x, as_constant(mix.floats({kWide, 1, 1, 1})), as_constant(mix.floats({kWide}))}},
         {square_conv(x, 1, 1), {.weight = as_constant(mix.floats({1, kWide, 1, 1})), .y = y}}}};
    layers[0].params.window.output_pixel_stride = layers[1].params.window.input_pixel_stride = kWide;
    layers[1].params.input_channels = kWide;
    layers[0].params.epilogue = layers[1].params.epilogue = {};
    backend->conv_chain(mix.plan, layers);
    const std::string names = mix.plan.run();
    if (expected.empty()) {
      expected = mix.plan.contents(y);
      continue;
    }
    if (halves == 3) CHECK(names == "conv_chain_neon_fp16 ");
    CHECK(difference(mix.plan.contents(y), expected, half_sum_tolerance(kWide)) == "");
  }
}

TEST_CASE("matrix products take any mix" * doctest::skip(lacks_half())) {
  const auto check = [](const char* kernel, int64_t depth, float alpha, bool is_constant) {
    const auto emit = [&](Mix& mix) {
      runtime::MatMulProblem problem{mix.any({2, 7, depth}),
                                     mix.any({19, depth}).permuted({1, 0}).broadcast_to({2, depth, 19}),
                                     mix.floats({19}),
                                     mix.any({7, 19}).broadcast_to({2, 7, 19}),
                                     mix.any({7, 2, 19}).permuted({1, 0, 2}),
                                     alpha,
                                     {{UnaryOp::Relu}, {UnaryOp::Neg}}};
      problem.b.constant = is_constant;
      mix.backend.matmul(mix.plan, problem);
      return problem.y;
    };
    check_every_mix(kernel, emit, half_sum_tolerance(depth));
  };
  check("matmul_pointwise_neon_fp16", 21, 0.5F, true);
  check("matmul_pointwise_neon_fp16", 21, 1, false);
  check("matmul_pointwise_neon_fp16", 0, 1, false);
  check("matmul_pointwise_neon ", 21, 1e-8F, true);
}

TEST_CASE("a product of float16 adds a float32 residual in float32" * doctest::skip(lacks_half())) {
  const auto emit = [](Mix& mix) {
    const Operand residual = mix.plan.holding(Random(2).reals(63, 1e5F, 2e5F), DType::Float32, {7, 9});
    const runtime::MatMulProblem problem{mix.any({7, 5}), mix.any({5, 9}), {}, residual, mix.floats({7, 9})};
    mix.backend.matmul(mix.plan, problem);
    return problem.y;
  };
  check_every_mix("matmul_pointwise_neon_fp16", emit, 1e-6);
}

TEST_CASE("attention takes any mix, and a mask that float16 cannot hold" * doctest::skip(lacks_half())) {
  for (const bool hides_row : {false, true}) {
    const auto emit = [&](Mix& mix) {
      std::vector<float> biases(std::size_t{5} * 11);
      std::fill_n(biases.begin() + 8, 14, hides_row ? -INFINITY : -1e9F);
      const Operand mask = hides_row ? mix.any({5, 11}) : mix.floats({5, 11});
      const runtime::AttentionProblem problem{
          .query = mix.any({2, 5, 9}),
          .key = mix.any({2, 11, 9}).permuted({0, 2, 1}),
          .value = mix.any({2, 11, 10}),
          .mask = mix.plan.holding(biases, mask.dtype, mask.shape).broadcast_to({2, 5, 11}),
          .y = mix.any({2, 5, 10}),
          .scale = 0.3F,
          .zeroes_masked_rows = hides_row};
      mix.backend.attention(mix.plan, problem);
      return problem.y;
    };
    check_every_mix("attention_neon_fp16", emit, half_sum_tolerance(9 + 11));
  }
}

TEST_CASE("pooling and resizing take any mix" * doctest::skip(lacks_half())) {
  check_every_mix("pool_neon_fp16", [](Mix& mix) {
    const Operand x = mix.image(11, 5, 4);
    const Operand y = mix.image(11, 5, 4);
    mix.backend.pool(mix.plan, {kernels::PoolOp::Average, square_conv(x, 11, 3).window, 11}, x, y);
    return y;
  });
  for (const auto op : {kernels::PoolOp::Max, kernels::PoolOp::Average}) {
    check_every_mix("pool_lines_neon_fp16", [&](Mix& mix) {
      const Operand x = mix.any({1, 5, 9, 3}).permuted({0, 3, 1, 2});
      const Operand y = mix.any({1, 5, 9, 3}).permuted({0, 3, 1, 2});
      kernels::Window window = square_conv(x, 3, 3).window;
      window.output_pixel_stride = 3;
      mix.backend.pool(mix.plan, {op, window, 3}, x, y);
      return y;
    });
  }
  std::array<std::int32_t, 6> index{0, 1, 1, 2, 2, 3};
  std::array<float, 6> weight{0.9F, 0.1F, 0.5F, 0.5F, 0.2F, 0.8F};
  std::array<std::uint8_t, 3> outside{0, 0, 1};
  for (const bool extrapolates : {false, true}) {
    const std::array<runtime::ResizeAxis, 1> axes{
        {{3, 2, index, weight, std::span(outside).first(extrapolates ? 3 : 0)}}};
    check_every_mix(extrapolates ? "resize_reference" : "resize_neon_fp16", [&](Mix& mix) {
      const runtime::ResizeProblem problem{axes, 2, {0, 2, 3, 1}, mix.image(11, 5, 4), mix.image(11, 5, 3)};
      mix.backend.resize(mix.plan, problem);
      return problem.y;
    });
  }
}

TEST_CASE("sums and norms take any mix, and work in float32" * doctest::skip(lacks_half())) {
  using Emit = std::function<void(Mix&, const Operand&, const Operand&)>;
  const auto check = [](const char* kernel, int64_t outputs, const Emit& emit) {
    check_every_mix(kernel, [&](Mix& mix) {
      const Operand x = mix.any({2, 300, 10}, 400, 900);
      const Operand y = mix.any({outputs});
      emit(mix, x, y);
      return y;
    });
  };
  for (const auto op : {kernels::ReduceOp::Mean, kernels::ReduceOp::Max}) {
    check("pool_neon_fp16", 20,
          [&](Mix& mix, auto& x, auto& y) { mix.backend.reduce(mix.plan, op, {2, 300, 10}, x, y); });
    check("reduce_neon ", 2, [&](Mix& mix, auto& x, auto& y) { mix.backend.reduce(mix.plan, op, {2, 3000, 1}, x, y); });
  }
  check("softmax_neon ", 6000,
        [](Mix& mix, auto& x, auto& y) { mix.backend.softmax(mix.plan, {600, 10}, true, x, y); });
  check("layer_norm_neon ", 6000, [](Mix& mix, auto& x, auto& y) {
    mix.backend.layer_norm(mix.plan, {20, 300, 1e-5F}, x, mix.floats({300}), {}, y);
  });
  check("group_norm_neon ", 6000, [](Mix& mix, auto& x, auto& y) {
    mix.backend.group_norm(mix.plan, {2, 300, 10, 2, 1e-5F}, x, {}, mix.floats({10}), y);
  });
}

TEST_CASE("faint edges in a bright picture are not lost to sums of float16" * doctest::skip(lacks_half())) {
  constexpr std::string_view kGraph = R"(input x: float32[1,2,6,6]
      e = Conv(x, float32[1,2,1,3]{0.37,0.41,0.53, -0.37,-0.41,-0.53}); r = Relu(e)
      y = Conv(r, float32[8,1,1,1] random); output y)";
  Random random(3);
  std::vector<double> pixels(72);
  for (double& pixel : pixels) pixel = static_cast<double>(random.integer(250, 253));
  const Tensors picture{ir::Tensor::from_doubles(DType::Float32, {1, 2, 6, 6}, pixels)};
  const ir::Tensor expected = run(load(kGraph, reference_options()), picture).front();
  ModelOptions options;
  options.precision = Precision::Float16;
  CHECK(difference(run(load(kGraph, options), picture).front(), expected, 2 * kHalfRoundoff) == "");
  CHECK(planned_kernels(kGraph, options).find("pointwise_neon_fp16") != std::string::npos);
  options.skipped_passes = {"widen_noisy_layers"};
  CHECK(difference(run(load(kGraph, options), picture).front(), expected, 1e-2) != "");
}

}  // namespace
}  // namespace minirt::test
