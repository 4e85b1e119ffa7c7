// What a back end does by default: the compound problems go one primitive after the other.
#include "backends/compound.h"

#include <algorithm>
#include <vector>

#include "backends/integer_backend.h"
#include "backends/rows.h"

namespace minirt::runtime {
namespace {

bool is_float_step(const FormulaStep& step, std::span<const Operand> values) {
  const DType dtype = values[step.a].dtype;
  return step.op <= ElementOp::Mask && ir::kFloats.contains(dtype) && dtype != DType::Float64;
}

[[noreturn]] void refuse_on_host() { fail(ErrorCode::Internal, "only a device has this kernel"); }

}  // namespace

const IntegerBackend& Backend::integer() const { fail(ErrorCode::Internal, "the back end has no integer kernels"); }

void Backend::recurrent(PrepareContext& /*plan*/, const RecurrentProblem& /*problem*/) const {
  fail(ErrorCode::Internal, "the back end has no time loop");
}

void Backend::normalize(PrepareContext& /*plan*/, const NormProblem& /*problem*/) const { refuse_on_host(); }
void Backend::excite(PrepareContext& /*plan*/, const ExcitationProblem& /*problem*/) const { refuse_on_host(); }

void Backend::interleave(PrepareContext& plan, const Operand& a, const Operand& b, const Operand& even) const {
  Operand odd = even;
  ++odd.offset;
  copy(plan, a, even);
  copy(plan, b, odd);
}

void Backend::attention(PrepareContext& plan, const AttentionProblem& problem) const {
  Shape shape = problem.y.shape;
  const int64_t keys = shape.back() = problem.key.shape.back();
  // Masks lie outside the range of float16.
  const Operand scores = plan.temporary(DType::Float32, shape);
  const Operand shares = plan.temporary(problem.query.dtype, shape);
  matmul(plan, {.a = problem.query, .b = problem.key, .residual = problem.mask, .y = scores, .alpha = problem.scale});
  softmax(plan, {.outer = scores.size() / keys, .length = keys}, false, scores, shares);
  if (problem.zeroes_masked_rows) binary(plan, kernels::BinaryOp::Mask, shares, problem.mask, shares, {});
  if (problem.after_softmax.op != kernels::UnaryOp::Identity) unary(plan, problem.after_softmax, shares, shares);
  matmul(plan, {.a = shares, .b = problem.value, .y = problem.y});
}

void Backend::conv_chain(PrepareContext& plan, std::span<const ChainedConv> layers) const {
  Operand image = layers.front().operands.x;
  for (auto [params, operands] : layers) {
    const kernels::Window& window = params.window;
    const Shape shape{window.batch, params.output_channels, window.height.output, window.width.output};
    operands.x = image;
    if (!operands.y) operands.y = plan.temporary_in_order(image.dtype, shape, Layout::channels_last(4).order);
    conv(plan, params, operands);
    image = operands.y;
  }
}

bool FormulaProblem::has_only_floats() const {
  return std::ranges::all_of(steps, [this](const FormulaStep& step) { return is_float_step(step, values); });
}

void Backend::formula(PrepareContext& plan, const FormulaProblem& problem) const {
  auto& values = plan.kept().reuse<std::vector<Operand>>();
  values.assign(problem.values.begin(), problem.values.end());
  const Operand& y = problem.values.front();
  for (Operand& value : values) {
    if (!value) value = plan.temporary_in_order(value.dtype, y.shape, memory_order(y.shape, y.strides));
  }
  for (const FormulaStep& step : problem.steps) {
    if (!is_float_step(step, values)) {
      emit_step_in_rows(*this, plan, step, values);
    } else if (step.op) {
      binary(plan, static_cast<kernels::BinaryOp>(*step.op), values[step.a], values[step.b], values[step.result],
             step.function);
    } else {
      unary(plan, step.function, values[step.a], values[step.result]);
    }
  }
}

}  // namespace minirt::runtime
