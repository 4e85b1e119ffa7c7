// The private products of int16 factors into int32 sums, which the quantized operators come down to.
#include <utility>

#include "ops/nn/convolution.h"
#include "ops/nn/matrix_product.h"
#include "ops/operator.h"
#include "reference/int16_conv.h"

namespace minirt::runtime {
namespace {

class Int16Product : public Operator {
 public:
  void infer_types(InferContext& node) const final { node.set_dtype(0, DType::Int32); }
};

class ConvInt16 final : public Int16Product {
 public:
  explicit ConvInt16(const NodeSpec& spec) : conv_(spec.attributes) {}

  void infer_shapes(InferContext& node) const override { node.set_shape(0, conv_.geometry(node, 1).output); }

  void arrange(LayoutContext& node) const override {
    node.read(0, Layout::channels_last(node.rank(0)));
    node.read(1, Layout::channels_last(node.rank(0), Gaps::None));
    node.write(0, Layout::channels_last(node.rank(0)));
  }

  void prepare(PrepareContext& node) const override {
    const Operand x = node.input(0);
    const Operand weight = node.input(1);
    const Operand y = node.output(0);
    const kernels::ConvParams params{.window = make_window(conv_.geometry(node, 1).axes, x, y),
                                     .groups = conv_.groups(),
                                     .input_channels = x.shape[1],
                                     .output_channels = y.shape[1]};
    const Operand patches =
        node.temporary(DType::Int16, {node.thread_count(), params.groups, weight.size() / y.shape[1]});
    const int64_t pixels = y.size() / y.shape[1];
    const auto products = static_cast<double>(weight.size());
    node.emit({"conv_int16", 2 * products * static_cast<double>(pixels)}, [=](RunContext& run) {
      run.threads().parallel_for(pixels, products / 4, [&](int64_t first, int64_t last, int thread) {
        kernels::reference::int16_conv(params, run.data<std::int16_t>(x), run.data<std::int16_t>(weight),
                                       run.data<std::int32_t>(y),
                                       run.data<std::int16_t>(patches) + (thread * patches.strides[0]), first, last);
      });
    });
  }

 private:
  ConvAttributes conv_;
};

/// Both factors have rank 2 or more.
class MatMulInt16 final : public Int16Product {
 public:
  void infer_shapes(InferContext& node) const override {
    node.set_shape(0, matmul_shape(node.shape(0), node.shape(1)));
  }

  void arrange(LayoutContext& node) const override {
    Layout by_columns = Layout::dense(node.rank(1));
    std::swap(by_columns.order[node.rank(1) - 2], by_columns.order.back());
    node.read(1, by_columns);
  }

  void prepare(PrepareContext& node) const override {
    MatMulProblem problem{.a = node.input(0), .b = node.input(1), .y = node.output(0)};
    align_operands(problem);
    emit_plain_matmul(node, problem);
  }
};

constexpr OperatorEntry kInt16Ops[] = {
    {"ConvInt16", {}, {2, 2}, {1, 1}, {DType::Int16}, Kernels::Plain, make<ConvInt16>, kPrivateDomain},
    {"MatMulInt16", {}, {2, 2}, {1, 1}, {DType::Int16}, Kernels::Plain, make<MatMulInt16>, kPrivateDomain},
};

}  // namespace

OperatorTable int16_ops() { return kInt16Ops; }

}  // namespace minirt::runtime
