// Conv, ConvTranspose and MatMul on the plain loops.
#include "backends/products.h"

#include <algorithm>

#include "backends/reference/reference_backend.h"
#include "reference/products.h"

namespace minirt::runtime {
namespace {

constexpr double kCyclesPerFlop = 2;

using ConvKernel = decltype(&kernels::reference::conv);

void emit_conv(PrepareContext& plan, const KernelInfo& info, ConvKernel kernel, const kernels::ConvParams& params,
               ConvOperands operands) {
  const int64_t size = operands.weight.size();
  operands.weight = plan.pack(operands.weight, {.format = "dense", .size = size, .serves_every_shape = true},
                              [size](const std::byte* source, std::byte* packed, ThreadPool&) {
                                std::copy_n(source, size * sizeof(float), packed);
                              });
  const int64_t pixels = kernels::reference::output_pixel_count(params.window);
  const double cost = kCyclesPerFlop * info.flops / static_cast<double>(pixels);
  plan.emit(info, [=](RunContext& run) {
    const kernels::ProductData data = addresses(run, operands);
    run.threads().parallel_for(pixels, cost,
                               [&](int64_t first, int64_t last, int) { kernel(params, data, first, last); });
  });
}

// Lays each matrix out column by column, so that a dot product reads it in order.
Operand pack_columns(PrepareContext& plan, const Operand& matrices, const kernels::MatMulParams& params) {
  const Packing packing{.format = "columns", .size = matrices.size(), .serves_every_shape = true};
  return plan.pack(matrices, packing, [=](const std::byte* source, std::byte* packed, ThreadPool&) {
    auto* next = reinterpret_cast<float*>(packed);
    for (int64_t index = 0; index < matrix_count(matrices); ++index) {
      const float* matrix = reinterpret_cast<const float*>(source) + matrix_offset(matrices, index);
      for (int64_t column = 0; column < params.columns; ++column) {
        for (int64_t k = 0; k < params.depth; ++k) {
          *next++ = matrix[(k * params.weight_depth_stride) + (column * params.weight_column_stride)];
        }
      }
    }
  });
}

}  // namespace

void ReferenceBackend::conv(PrepareContext& plan, const kernels::ConvParams& params,
                            const ConvOperands& operands) const {
  emit_conv(plan, {"conv_reference", conv_flops(params), Denormals::Flush}, kernels::reference::conv, params, operands);
}

void ReferenceBackend::conv_transpose(PrepareContext& plan, const kernels::ConvParams& params,
                                      const ConvOperands& operands) const {
  emit_conv(plan, {"conv_transpose_reference", conv_transpose_flops(params), Denormals::Flush},
            kernels::reference::conv_transpose, params, operands);
}

void ReferenceBackend::matmul(PrepareContext& plan, const MatMulProblem& problem) const {
  MatMulBatch batch(problem);
  kernels::MatMulParams params = batch.params();
  ConvOperands operands{problem.a, problem.b, problem.bias, problem.residual, problem.y};
  if (problem.b.constant) {
    operands.weight = pack_columns(plan, distinct_matrices(problem.b), params);
    batch.use_packed_weights(params.depth * params.columns);
    params.weight_depth_stride = 1;
    params.weight_column_stride = params.depth;
  }
  const int64_t rows = batch.count() * params.rows;
  const double cost = kCyclesPerFlop * batch.flops() / static_cast<double>(rows);
  plan.emit({"matmul_reference", batch.flops(), Denormals::Flush}, [=](RunContext& run) {
    const kernels::ProductData data = addresses(run, operands);
    run.threads().parallel_for(rows, cost, [&](int64_t first, int64_t last, int) {
      for (int64_t index = first; index < last; ++index) {
        const int64_t row = index % params.rows;
        kernels::reference::matmul(params, batch.at(data, index / params.rows), row, row + 1);
      }
    });
  });
}

}  // namespace minirt::runtime
