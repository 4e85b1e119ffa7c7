// ConvInteger, QLinearConv, and the private convolution that lowering makes of a Conv between quantized tensors.
#include "backends/backend.h"
#include "ops/nn/convolution.h"
#include "ops/quantization/integer_product.h"

namespace minirt::runtime {
namespace {

/// Whether it is a picture as models are given it, which the general copy would be slow to make channels-last.
bool is_in_planes(const Shape& shape, const Strides& strides) {
  return shape[1] == 3 && ir::element_count(shape) > 0 && Layout::dense(shape.rank()).admits(shape, strides);
}

Operand interleaved(PrepareContext& node, const Operand& planes) {
  Operand pixels = node.temporary_in_order(planes.dtype, planes.shape, Layout::channels_last(planes.rank()).order);
  node.backend().integer().interleave_planes(node, planes, pixels);
  return pixels;
}

class QuantizedConv final : public IntegerProductOperator {
 public:
  QuantizedConv(const NodeSpec& spec, const ProductSignature* signature)
      : IntegerProductOperator(spec, *signature), conv_(spec.attributes) {}

  Shape product_shape(const TypeContext& node) const override {
    const Shape output = conv_.geometry(node, inputs().b.values).output;
    require_single_coding(node, inputs().a);
    require_single_coding(node, inputs().y);
    for (const int input : {inputs().b.scale, inputs().b.zero_point}) {
      if (!is_single(node, input)) node.require_shape(input, {output[1]});
    }
    if (is_present(node, inputs().bias)) node.require_shape(inputs().bias, {output[1]});
    return output;
  }

  void arrange(LayoutContext& node) const override {
    arrange_output(node, Layout::channels_last(node.rank(0)));
    node.read(0, is_in_planes(node.shape(0), node.strides(0)) ? Layout::dense(node.rank(0))
                                                              : Layout::channels_last(node.rank(0)));
  }

  void prepare(PrepareContext& node) const override {
    Operand x = node.input(0);
    if (is_in_planes(x.shape, x.strides)) x = interleaved(node, x);
    const Operand weight = node.input(inputs().b.values);
    const Operand y = node.output(0);
    const Operand residual = node.input(kTailResidual.values);
    const kernels::ConvParams conv{.window = make_window(conv_.geometry(node, inputs().b.values).axes, x, y),
                                   .groups = conv_.groups(),
                                   .input_channels = x.shape[1],
                                   .output_channels = y.shape[1],
                                   .residual_pixel_stride = residual ? residual.pixel_stride() : 0};
    const int64_t taps = ir::element_count(weight.shape.slice(2));
    emit_products(
        node, {.params = {.conv = conv, .weight_column_stride = weight.shape[1] * taps, .weight_channel_stride = taps},
               .a = x,
               .b = weight,
               .y = y,
               .residual = residual});
  }

 private:
  ConvAttributes conv_;
};

constexpr OperatorEntry kQuantizedConvOps[] = {
    {"ConvInteger", {10}, {2, 4}, {1, 1}, kByteTypes, Kernels::Backend, make<QuantizedConv, &kIntegerSignature>},
    {"QLinearConv", {10}, {8, 9}, {1, 1}, kByteTypes, Kernels::Backend, make<QuantizedConv, &kLinearSignature>},
    private_on_bytes("QuantizedConv", {2, kInputsWithTail}, make<QuantizedConv, &kFusedSignature>),
};

}  // namespace

OperatorTable quantized_conv_ops() { return kQuantizedConvOps; }

}  // namespace minirt::runtime
