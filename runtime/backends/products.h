// What the CPU back ends share in preparing convolutions and matrix products.
#pragma once

#include "backends/backend.h"
#include "params/product.h"

namespace minirt::runtime {

template <typename Element = float>
[[gnu::noinline]] kernels::ProductDataOf<Element> addresses(const RunContext& run, const ConvOperands& operands) {
  return {run.data<Element>(operands.x), run.data<Element>(operands.weight), run.data<Element>(operands.bias),
          run.data<Element>(operands.residual), run.data<Element>(operands.y)};
}

/// Calls `body(product, first, last, thread)` for runs of tasks that together cover those of `products` products.
/// Each product has `tasks` of them, and `cycles` is the rough time of one.
void for_each_task(ThreadPool& threads, int64_t products, int64_t tasks, double cycles,
                   FunctionRef<void(int64_t, int64_t, int64_t, int)> body);

double conv_flops(const kernels::ConvParams& params);
double conv_transpose_flops(const kernels::ConvParams& params);

/// A MatMulProblem as a list of plain products of one shape. Batch axes that share their weights become rows where
/// the strides allow it.
class MatMulBatch {
 public:
  /// A single product, of no particular shape.
  MatMulBatch() = default;
  explicit MatMulBatch(const MatMulProblem& problem);

  const kernels::MatMulParams& params() const { return params_; }
  int64_t count() const { return count_; }
  double flops() const;

  /// The data of one product, given that of the first.
  template <typename Element>
  [[gnu::noinline]] kernels::ProductDataOf<Element> at(kernels::ProductDataOf<Element> first, int64_t index) const {
    for (const Axis& axis : axes_) {
      const int64_t position = index % axis.extent;
      index /= axis.extent;
      first.x += position * axis.x_stride;
      first.weight += position * axis.weight_stride;
      first.residual += position * axis.residual_stride;
      first.y += position * axis.y_stride;
    }
    return first;
  }

  /// From now on the weights are the matrices of distinct_matrices(b) one after another, each of `size` elements.
  void use_packed_weights(int64_t size);

 private:
  struct Axis {
    int64_t extent;
    int64_t x_stride;
    int64_t weight_stride;
    int64_t residual_stride;
    int64_t y_stride;
  };

  bool merge_into_rows(const Axis& axis);

  kernels::MatMulParams params_;
  /// The innermost comes first.
  InlineVector<Axis, ir::kMaxRank - 2> axes_;
  int64_t count_ = 1;
};

/// `b` without the batch axes along which it only repeats.
Operand distinct_matrices(const Operand& b);
int64_t matrix_count(const Operand& matrices);
/// The elements from the first matrix to number `index`.
int64_t matrix_offset(const Operand& matrices, int64_t index);

}  // namespace minirt::runtime
