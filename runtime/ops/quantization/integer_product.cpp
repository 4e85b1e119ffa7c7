#include "ops/quantization/integer_product.h"

#include <algorithm>

#include "backends/backend.h"

namespace minirt::runtime {

using kernels::IntegerResult;

IntegerProductOperator::IntegerProductOperator(const NodeSpec& spec, const ProductSignature& signature)
    : signature_(signature), epilogue_(read_epilogue(spec.attributes, signature.form)) {
  if (!spec.has_input(signature.b.zero_point)) {
    weight_zero_point_ = 0;
  } else if (const Tensor* given = spec.constant(signature.b.zero_point); given != nullptr && given->size() > 0) {
    const std::byte* bytes = given->bytes();
    if (std::count(bytes, bytes + given->size(), *bytes) == given->size())
      weight_zero_point_ = static_cast<std::uint8_t>(*bytes);
  }
}

void IntegerProductOperator::infer_types(InferContext& node) const {
  const auto& [a, b, y, bias, form] = signature_;
  node.require_dtype(b.values, kByteTypes);
  require_coding_types(node, a, node.dtype(a.values));
  require_coding_types(node, b, node.dtype(b.values));
  if (form == Form::Standard && is_present(node, bias)) node.require_dtype(bias, {DType::Int32});
  if (result(node) != IntegerResult::Bytes) {
    const bool gives_sums = result(node) == IntegerResult::Sums && epilogue_.activation.op != kernels::UnaryOp::Requant;
    return node.set_dtype(0, gives_sums ? DType::Int32 : DType::Float32);
  }
  node.require_dtype(y.scale, ir::kFloats);
  node.require_dtype(y.zero_point, kByteTypes);
  node.set_dtype(0, node.dtype(node.has_input(y.zero_point) ? y.zero_point : a.values));
}

IntegerResult IntegerProductOperator::result(const TypeContext& node) const {
  if (is_present(node, signature_.y.scale)) return IntegerResult::Bytes;
  const bool has_scale = is_present(node, signature_.a.scale) || is_present(node, signature_.b.scale);
  return has_scale ? IntegerResult::Floats : IntegerResult::Sums;
}

void IntegerProductOperator::arrange_constants(LayoutContext& node) const {
  node.run_on_backend(Problem::IntegerProduct);
  node.read_packed(signature_.b.values);
  for (const QuantizedInput& tensor : {signature_.a, signature_.b, signature_.y}) arrange_coding(node, tensor);
}

void IntegerProductOperator::emit_products(PrepareContext& node, IntegerProducts products) const {
  products.params.conv.epilogue = epilogue_;
  products.params.result = result(node);
  products.params.weight_flip = flip_of(products.b.dtype) ^ kernels::kByteSign;
  products.params.weights_are_centred = weight_zero_point_ == products.params.weight_flip;
  node.backend().integer().product(node, {.params = products.params,
                                          .is_conv = products.is_conv,
                                          .a = coded(node, signature_.a, products.a),
                                          .b = coded(node, signature_.b, products.b),
                                          .y = coded(node, signature_.y, products.y),
                                          .bias = node.input(signature_.bias),
                                          .alpha = products.alpha});
}

}  // namespace minirt::runtime
