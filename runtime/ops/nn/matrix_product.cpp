// Shapes and strides of matrix products.
#include "ops/nn/matrix_product.h"

#include <algorithm>

#include "reference/plain_matmul.h"

namespace minirt::runtime {
namespace {

Shape batch_of(const Shape& shape) { return shape.slice(0, std::max(shape.rank() - 2, 0)); }

/// Adds an axis of length 1, with the stride of a contiguous one.
void insert_axis(Operand& operand, int axis) {
  if (!operand) return;
  operand.shape.insert(axis, 1);
  operand.strides.insert(axis, 1);
}

Operand with_batch(const Operand& operand, Shape batch) {
  batch.append(operand.shape.slice(operand.rank() - 2));
  return operand.broadcast_to(batch);
}

Shape stacked_rows(const Operand& operand) {
  return {ir::element_count(operand.shape.slice(0, operand.rank() - 1)), operand.shape.back()};
}

bool can_stack_rows(const Operand& operand) {
  return !operand || reshaped_strides(operand.shape, operand.strides, stacked_rows(operand)).has_value();
}

Operand first_matrix(Operand operand) {
  while (operand.rank() > 2) operand = operand.indexed(0, 0);
  return operand;
}

/// Where each matrix of an aligned operand starts.
Operand matrix_corners(Operand operand) {
  operand.shape = batch_of(operand.shape);
  operand.strides = batch_of(operand.strides);
  return operand;
}

kernels::reference::MatrixStrides matrix_strides(const Operand& operand) {
  return {operand.strides[operand.rank() - 2], operand.strides.back()};
}

}  // namespace

Shape matmul_shape(const Shape& a, const Shape& b) {
  require(!a.empty() && !b.empty(), "cannot multiply ", a, " by ", b, ": a scalar is not a matrix");
  const int64_t b_rows = b[std::max(b.rank() - 2, 0)];
  require(ir::may_equal(a.back(), b_rows), "cannot multiply ", a, " by ", b, ": ", a.back(), " columns meet ", b_rows,
          " rows");
  Shape product = ir::broadcast(batch_of(a), batch_of(b));
  if (a.rank() >= 2) product.push_back(a[a.rank() - 2]);
  if (b.rank() >= 2) product.push_back(b.back());
  return product;
}

void align_operands(MatMulProblem& problem) {
  if (problem.residual) problem.residual = problem.residual.broadcast_to(problem.y.shape);
  if (problem.b.rank() == 1) {
    for (Operand* operand : {&problem.b, &problem.residual, &problem.y}) insert_axis(*operand, operand->rank());
  }
  if (problem.a.rank() == 1) {
    for (Operand* operand : {&problem.a, &problem.residual, &problem.y}) insert_axis(*operand, operand->rank() - 1);
  }

  const Shape batch = batch_of(problem.y.shape);
  problem.a = with_batch(problem.a, batch);
  const bool shares_b = ir::element_count(batch_of(problem.b.shape)) == 1;
  if (shares_b && can_stack_rows(problem.a) && can_stack_rows(problem.residual) && can_stack_rows(problem.y)) {
    for (Operand* operand : {&problem.a, &problem.residual, &problem.y}) {
      if (*operand) *operand = operand->reshaped(stacked_rows(*operand));
    }
    problem.b = first_matrix(problem.b);
  } else {
    problem.b = with_batch(problem.b, batch);
  }
  // An empty matrix may have no address to step from.
  if (problem.b.size() == 0) std::ranges::fill(problem.b.strides, 0);
}

void emit_plain_matmul(PrepareContext& plan, const MatMulProblem& problem) {
  const kernels::reference::PlainMatMul params{
      .batches = loops_over({matrix_corners(problem.y), matrix_corners(problem.a), matrix_corners(problem.b)}),
      .rows = problem.y.shape[problem.y.rank() - 2],
      .depth = problem.a.shape.back(),
      .columns = problem.y.shape.back(),
      .y = matrix_strides(problem.y),
      .a = matrix_strides(problem.a),
      .b = matrix_strides(problem.b)};
  const int64_t all_rows = problem.y.size() / params.columns;
  const double row_flops = 2.0 * static_cast<double>(params.depth * params.columns);

  ir::dispatch<double, int64_t>(problem.a.dtype, [&]<typename Factor>() {
    plan.emit({"matmul_plain", row_flops * static_cast<double>(all_rows)},
              [=, a = problem.a, b = problem.b, y = problem.y](RunContext& run) {
                run.threads().parallel_for(all_rows, row_flops, [&](int64_t first, int64_t last, int /*thread*/) {
                  kernels::reference::plain_matmul(params, run.data<Factor>(a), run.data<Factor>(b),
                                                   run.data<Factor>(y), first, last);
                });
              });
  });
}

}  // namespace minirt::runtime
