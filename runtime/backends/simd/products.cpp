// Conv, ConvTranspose and MatMul on the SIMD kernels.
#include "backends/products.h"

#include "backends/narrow_weight.h"
#include "backends/simd/packing.h"
#include "backends/simd/simd_backend.h"
#include "simd/matrix_kernels.h"

namespace minirt::runtime {
namespace {

template <typename Element>
void emit_products(PrepareContext& plan, KernelInfo info, const kernels::ProductPlanOf<Element>& product,
                   const ConvOperands& operands, const MatMulBatch& batch = {}) {
  const Operand scratch = plan.temporary(kDTypeOf<Element>, {plan.thread_count(), product.scratch_size});
  info.denormals = Denormals::Flush;
  plan.emit(info, [=](RunContext& run) {
    const kernels::ProductDataOf<Element> data = addresses<Element>(run, operands);
    auto* memory = run.data<Element>(scratch);
    for_each_task(run.threads(), batch.count(), product.tasks.count, product.tasks.cycles,
                  [&](int64_t index, int64_t first, int64_t last, int thread) {
                    product.run(product, batch.at(data, index), memory + (thread * product.scratch_size), first, last);
                  });
  });
}

template <typename Element>
void emit_conv(PrepareContext& plan, const kernels::InstructionSetOf<Element>& isa, kernels::ConvMethod method,
               const kernels::ConvParams& params, ConvOperands operands, double flops) {
  kernels::ProductPlanOf<Element> product = isa.matrix.plan_conv(method, params, plan.thread_count());
  if (operands.narrow != nullptr) isa.matrix.keep_weights_narrow(product, operands.narrow->coding, plan.thread_count());
  operands.weight = pack_weights(plan, product, isa.name, operands.weight, false, operands.narrow);
  emit_products(plan, {short_text("conv_", product.name, "_", isa.name), flops}, product, operands);
}

// Gives each output channel an input channel of its own, which makes the convolution plainly depthwise.
void repeat_inputs(const Backend& backend, PrepareContext& plan, kernels::ConvParams& params, Operand& x) {
  const int64_t pixels = x.size() / params.input_channels;
  x.shape = {pixels, params.input_channels, params.output_channels / params.input_channels};
  x.strides = {params.window.input_pixel_stride, 1, 0};
  const Operand repeated = plan.temporary(x.dtype, x.shape);
  if (pixels > 0) backend.copy(plan, x, repeated);
  x = repeated;
  params.groups = params.input_channels = params.window.input_pixel_stride = params.output_channels;
}

}  // namespace

bool SimdBackend::takes_narrow_weights() const { return kHasNarrowWeights; }

void SimdBackend::conv(PrepareContext& plan, const kernels::ConvParams& params, const ConvOperands& operands) const {
  kernels::ConvParams computed = params;
  ConvOperands used = operands;
  with_kernels_for(operands.x, [&]<typename Element>(const kernels::InstructionSetOf<Element>& isa) {
    if (isa.matrix.prefers_repeated_inputs(params)) repeat_inputs(*this, plan, computed, used.x);
    const auto method = isa.matrix.keep_or_change_method(computed, plan.kept().reuse<kernels::ConvHabit>());
    emit_conv(plan, isa, method, computed, used, conv_flops(params));
  });
}

void SimdBackend::conv_transpose(PrepareContext& plan, const kernels::ConvParams& params,
                                 const ConvOperands& operands) const {
  with_kernels_for(operands.x, [&]<typename Element>(const kernels::InstructionSetOf<Element>& isa) {
    emit_conv(plan, isa, kernels::ConvMethod::Transposed, params, operands, conv_transpose_flops(params));
  });
}

void SimdBackend::matmul(PrepareContext& plan, const MatMulProblem& problem) const {
  MatMulBatch batch(problem);
  const auto threads_each = static_cast<int>((plan.thread_count() + batch.count() - 1) / batch.count());
  const NarrowWeight* narrow = problem.narrow;
  with_kernels_for(problem.a, [&]<typename Element>(const kernels::InstructionSetOf<Element>& isa) {
    auto product = isa.matrix.plan_matmul(batch.params(), problem.b.constant || narrow != nullptr, threads_each);
    if (narrow != nullptr) isa.matrix.keep_weights_narrow(product, narrow->coding, threads_each);
    const Operand weights = pack_weights(plan, product, isa.name, distinct_matrices(problem.b), true, narrow);
    if (product.pack != nullptr || !weights) batch.use_packed_weights(product.packed_size);
    emit_products(plan, {short_text("matmul_", product.name, "_", isa.name), batch.flops()}, product,
                  {problem.a, weights, problem.bias, problem.residual, problem.y}, batch);
  });
}

}  // namespace minirt::runtime
