#include "backends/products.h"

#include <algorithm>

namespace minirt::runtime {
namespace {

// Each of `pixels` pixels meets every weight once.
double flops_over(const kernels::ConvParams& params, int64_t pixels) {
  const kernels::Window& window = params.window;
  const int64_t taps = window.depth.kernel * window.height.kernel * window.width.kernel;
  const int64_t weights = params.input_channels / params.groups * params.output_channels * taps;
  return 2.0 * static_cast<double>(window.batch * pixels) * static_cast<double>(weights);
}

}  // namespace

void for_each_task(ThreadPool& threads, int64_t products, int64_t tasks, double cycles,
                   FunctionRef<void(int64_t, int64_t, int64_t, int)> body) {
  threads.parallel_for(products * tasks, cycles, [&](int64_t first, int64_t last, int thread) {
    for (int64_t product = first / tasks; product * tasks < last; ++product) {
      const int64_t start = product * tasks;
      body(product, std::max<int64_t>(first - start, 0), std::min(last - start, tasks), thread);
    }
  });
}

double conv_flops(const kernels::ConvParams& params) {
  const kernels::Window& window = params.window;
  return flops_over(params, window.depth.output * window.height.output * window.width.output);
}

double conv_transpose_flops(const kernels::ConvParams& params) {
  const kernels::Window& window = params.window;
  return flops_over(params, window.depth.input * window.height.input * window.width.input);
}

MatMulBatch::MatMulBatch(const MatMulProblem& problem) {
  const int row_axis = problem.y.rank() - 2;
  const auto axis_of = [&](int axis) {
    return Axis{problem.y.shape[axis], problem.a.strides[axis], problem.b.strides[axis],
                problem.residual ? problem.residual.strides[axis] : 0, problem.y.strides[axis]};
  };
  const Axis rows = axis_of(row_axis);
  params_ = {.rows = rows.extent,
             .columns = problem.y.shape.back(),
             .depth = problem.a.shape.back(),
             .x_row_stride = rows.x_stride,
             .weight_depth_stride = problem.b.strides[row_axis],
             .weight_column_stride = problem.b.strides.back(),
             .residual_row_stride = rows.residual_stride,
             .y_row_stride = rows.y_stride,
             .alpha = problem.alpha,
             .epilogue = problem.epilogue};
  for (int index = row_axis - 1; index >= 0; --index) {
    const Axis axis = axis_of(index);
    if (axis.extent == 1 || merge_into_rows(axis)) continue;
    axes_.push_back(axis);
    count_ *= axis.extent;
  }
}

bool MatMulBatch::merge_into_rows(const Axis& axis) {
  if (axis.weight_stride != 0) return false;
  if (params_.rows == 1) {
    params_.x_row_stride = axis.x_stride;
    params_.residual_row_stride = axis.residual_stride;
    params_.y_row_stride = axis.y_stride;
  } else if (axis.x_stride != params_.rows * params_.x_row_stride ||
             axis.residual_stride != params_.rows * params_.residual_row_stride ||
             axis.y_stride != params_.rows * params_.y_row_stride) {
    return false;
  }
  params_.rows *= axis.extent;
  return true;
}

double MatMulBatch::flops() const {
  return 2.0 * static_cast<double>(count_ * params_.rows * params_.columns) * static_cast<double>(params_.depth);
}

void MatMulBatch::use_packed_weights(int64_t size) {
  for (Axis& axis : axes_) {
    if (axis.weight_stride == 0) continue;
    axis.weight_stride = size;
    size *= axis.extent;
  }
}

Operand distinct_matrices(const Operand& b) {
  Operand matrices = b;
  for (int axis = b.rank() - 3; axis >= 0; --axis) {
    if (b.shape[axis] == 1 || b.strides[axis] == 0) matrices = matrices.indexed(axis, 0);
  }
  return matrices;
}

int64_t matrix_count(const Operand& matrices) {
  return ir::element_count(matrices.shape.slice(0, matrices.rank() - 2));
}

int64_t matrix_offset(const Operand& matrices, int64_t index) {
  int64_t offset = 0;
  for (int axis = matrices.rank() - 3; axis >= 0; --axis) {
    offset += index % matrices.shape[axis] * matrices.strides[axis];
    index /= matrices.shape[axis];
  }
  return offset;
}

}  // namespace minirt::runtime
