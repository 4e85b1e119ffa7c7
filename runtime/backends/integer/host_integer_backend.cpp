// All but the products.
#include "backends/integer/host_integer_backend.h"

#include <algorithm>
#include <vector>

#include "backends/blocks.h"
#include "reference/integer.h"
#include "reference/quantization.h"
#include "simd/dispatch.h"

namespace minirt::runtime {
namespace {

double taps_per_output(const kernels::AxisTaps& taps) {
  return static_cast<double>(taps.first[taps.outputs]) / static_cast<double>(taps.outputs);
}

/// Whether the SIMD kernels can do it: they take bytes, in rows that share a scale.
bool suits_byte_kernels(const kernels::QuantizationParams& params) {
  return kByteTypes.contains(params.quantized) && !ir::kHalfFloats.contains(params.precision) &&
         params.loops.stride[2][params.loops.depth - 1] == 0;
}

void emit_byte_conversion(PrepareContext& plan, const kernels::IntegerKernels& table,
                          const QuantizationProblem& problem) {
  const bool quantizes = problem.params.step == kernels::QuantizationStep::Quantize;
  plan.emit({short_text(quantizes ? "quantize_" : "dequantize_", table.name)}, [=, &table](RunContext& run) {
    const kernels::QuantizationData data = problem.addresses(run);
    const std::uint8_t flip = flip_of(problem.params.quantized);
    const auto convert = [&](const kernels::Block& block, int64_t to, int64_t from, int64_t slot) {
      const int32_t zero_point =
          data.zero_point == nullptr ? 0 : data.zero_point[problem.params.shares_zero_point ? 0 : slot];
      const kernels::ByteCoding coding{zero_point + flip, flip};
      if (quantizes) {
        table.quantize(block, static_cast<const float*>(data.x) + from, data.scale[slot], {coding},
                       static_cast<std::uint8_t*>(data.y) + to);
      } else {
        table.dequantize(block, static_cast<const std::uint8_t*>(data.x) + from, coding, data.scale[slot],
                         static_cast<float*>(data.y) + to);
      }
    };
    for_each_block(run.threads(), problem.params.loops, 0.5, [&](const Offsets& at, const kernels::Block& block) {
      kernels::Block part = block;
      if (block.row_stride[2] != 0) part.rows = 1;
      for (int64_t row = 0; row < block.rows; row += part.rows) {
        convert(part, at[0] + (row * block.row_stride[0]), at[1] + (row * block.row_stride[1]),
                at[2] + (row * block.row_stride[2]));
      }
    });
  });
}

std::vector<HostIntegerBackend> all_integer_backends() {
  std::vector<HostIntegerBackend> all;
  for (const kernels::IntegerKernels& table : kernels::supported_integer_kernels()) all.emplace_back(table);
  all.emplace_back(kernels::reference::integer_kernels());
  return all;
}

}  // namespace

const IntegerBackend& host_integer_backend(std::string_view instruction_set) {
  static const std::vector<HostIntegerBackend> all = all_integer_backends();
  for (const HostIntegerBackend& backend : all) {
    if (!instruction_set.empty() && std::string_view(backend.name()).starts_with(instruction_set)) return backend;
  }
  return all.back();
}

Coding::List::List(const Operand& operand)
    : first(operand), step(operand.size() == 1 ? 0 : 1), is_constant(!operand || operand.constant) {}

Coding::Coding(const CodedOperand& coded)
    : scale_(coded.scale), zero_point_(coded.zero_point), flip_(flip_of(coded.values.dtype)) {}

float Coding::scale(const RunContext& run, int64_t index) const {
  return scale_.first ? run.data<float>(scale_.first)[index * scale_.step] : 1;
}

void Coding::write_scales(const RunContext& run, float factor, float divisor, std::span<float> all) const {
  if (!scale_.first || scale_.step == 0) {
    std::ranges::fill(all, factor * scale(run) / divisor);
    return;
  }
  const float* given = run.data<float>(scale_.first);
  // A dynamically quantized product gets new ones in every run, ready for use.
  if (factor == 1 && divisor == 1) {
    std::copy_n(given, all.size(), all.data());
    return;
  }
  for (float& product : all) product = factor * *given++ / divisor;
}

kernels::ByteCoding Coding::bytes(const RunContext& run, int64_t index) const {
  const std::byte zero_point =
      zero_point_.first ? run.bytes(zero_point_.first)[index * zero_point_.step] : std::byte{0};
  return {static_cast<std::uint8_t>(zero_point) ^ flip_, flip_};
}

kernels::ByteTarget Coding::target(const RunContext& run, const kernels::Unary& clamp) const {
  kernels::ByteTarget target{bytes(run)};
  const auto code = [&, whole = target](float bound) {
    return kernels::reference::to_byte(bound / scale(run), whole) ^ flip_;
  };
  if (clamp.op == kernels::UnaryOp::Relu) target.low = target.coding.zero_point;
  if (clamp.op == kernels::UnaryOp::Clip) {
    target.high = code(clamp.beta);
    target.low = std::min(code(clamp.alpha), target.high);
  }
  return target;
}

const kernels::IntegerKernels& HostIntegerBackend::table_for(const kernels::LoopNest& loops, int inputs) const {
  const int inner = loops.depth - 1;
  for (int operand = 0; operand <= inputs && loops.extent[inner] > 1; ++operand) {
    const int64_t step = loops.stride[operand][inner];
    if (step != 0 && step != 1) return kernels::reference::integer_kernels();
  }
  return *table_;
}

void HostIntegerBackend::arithmetic(PrepareContext& plan, const ByteArithmeticProblem& problem) const {
  using kernels::BinaryOp;
  const kernels::LoopNest loops = loops_over({problem.y.values, problem.a.values, problem.b.values});
  const kernels::IntegerKernels& table = table_for(loops, 2);
  plan.emit({short_text("arithmetic_int8_", table.name), static_cast<double>(problem.y.values.size())},
            [loops, &table, op = problem.op, clamp = problem.clamp, a = Address(problem.a.values),
             b = Address(problem.b.values), y = Address(problem.y.values), a_coding = Coding(problem.a),
             b_coding = Coding(problem.b), y_coding = Coding(problem.y)](RunContext& run) {
              const float a_scale = a_coding.scale(run) * (op == BinaryOp::Mul ? b_coding.scale(run) : 1);
              const float b_scale = op == BinaryOp::Sub ? -b_coding.scale(run) : b_coding.scale(run);
              const kernels::ByteArithmetic params{op == BinaryOp::Mul ? op : BinaryOp::Add,
                                                   a_coding.bytes(run),
                                                   b_coding.bytes(run),
                                                   a_scale / y_coding.scale(run),
                                                   b_scale / y_coding.scale(run),
                                                   y_coding.target(run, clamp)};
              for_each_block(run.threads(), loops, 0.5, [&](const Offsets& at, const kernels::Block& block) {
                table.arithmetic(params, block, byte_data(run, a) + at[1], byte_data(run, b) + at[2],
                                 byte_data(run, y) + at[0]);
              });
            });
}

void HostIntegerBackend::look_up(PrepareContext& plan, const Operand& x, const Operand& table, const Operand& y) const {
  const kernels::LoopNest loops = loops_over({y, x});
  const kernels::IntegerKernels& chosen = table_for(loops, 1);
  plan.emit({short_text("look_up_", chosen.name)}, [=, &chosen](RunContext& run) {
    for_each_block(run.threads(), loops, 0.5, [&](const Offsets& at, const kernels::Block& block) {
      chosen.look_up(block, byte_data(run, x) + at[1], byte_data(run, table), byte_data(run, y) + at[0]);
    });
  });
}

void HostIntegerBackend::resample(PrepareContext& plan, const ByteResamplingProblem& problem) const {
  const Operand& x = problem.x.values;
  const Operand& y = problem.y.values;
  const double flops = taps_per_output(problem.depth) * taps_per_output(problem.height) *
                       taps_per_output(problem.width) * static_cast<double>(y.size());
  const int64_t lines = y.size() / y.shape[1] / y.shape.back();
  const kernels::ByteResampling geometry{.takes_greatest = problem.takes_greatest,
                                         .channels = x.shape[1],
                                         .depth = problem.depth,
                                         .height = problem.height,
                                         .width = problem.width,
                                         .input_pixel_stride = x.pixel_stride(),
                                         .output_pixel_stride = y.pixel_stride()};
  plan.emit({short_text("resample_int8_", name()), flops},
            [=, table = table_, x_coding = Coding(problem.x), y_coding = Coding(problem.y)](RunContext& run) {
              kernels::ByteResampling params = geometry;
              params.x = x_coding.bytes(run);
              params.scale = x_coding.scale(run) / y_coding.scale(run);
              params.y = y_coding.target(run);
              run.threads().parallel_for(lines, flops / 4 / static_cast<double>(lines),
                                         [&](int64_t first, int64_t last, int /*thread*/) {
                                           table->resample(params, byte_data(run, x), byte_data(run, y), first, last);
                                         });
            });
}

void HostIntegerBackend::interleave_planes(PrepareContext& plan, const Operand& planes, const Operand& pixels) const {
  const int64_t count = ir::element_count(planes.shape.slice(2));
  plan.emit({short_text("interleave_", name())}, [=, table = table_](RunContext& run) {
    for (int64_t first = 0; first < planes.size(); first += 3 * count) {
      const std::uint8_t* x = byte_data(run, planes) + first;
      std::uint8_t* y = byte_data(run, pixels) + first;
      run.threads().parallel_for(count, 1, [&](int64_t begin, int64_t end, int /*thread*/) {
        table->interleave_three(x + begin, count, end - begin, y + (3 * begin));
      });
    }
  });
}

void HostIntegerBackend::convert(PrepareContext& plan, const QuantizationProblem& problem) const {
  if (table_ != &kernels::reference::integer_kernels() && suits_byte_kernels(problem.params)) {
    return emit_byte_conversion(plan, table_for(problem.params.loops, 1), problem);
  }
  plan.emit({"quantization"}, [problem](RunContext& run) {
    const kernels::QuantizationData data = problem.addresses(run);
    run.threads().parallel_for(problem.y.size(), 4, [&](int64_t first, int64_t last, int /*thread*/) {
      kernels::reference::convert_quantized(problem.params, data, first, last);
    });
  });
}

}  // namespace minirt::runtime
