// ConvInteger, MatMulInteger, QLinearConv and QLinearMatMul.
//
// Less its zero point, an 8-bit factor is exact in 16 bits. So each of these centres its factors, sums their products
// in 32 bits, and perhaps quantizes the sums again.
#include "ops/nn/convolution.h"
#include "ops/nn/matrix_product.h"
#include "ops/operator.h"

namespace minirt::runtime {
namespace {

constexpr ir::DTypeSet kBytes{DType::Int8, DType::UInt8};
constexpr int kAbsent = -1;

/// Where a node has a tensor, and the scale and the zero point that go with it.
struct QuantizedInput {
  int values;
  int scale;
  int zero_point;
};

struct Signature {
  QuantizedInput a;
  QuantizedInput b;
  QuantizedInput y;
  int bias;
};

constexpr Signature kInteger{{0, kAbsent, 2}, {1, kAbsent, 3}, {kAbsent, kAbsent, kAbsent}, kAbsent};
constexpr Signature kLinear{{0, 1, 2}, {3, 4, 5}, {kAbsent, 6, 7}, 8};

bool has(const TypeContext& node, int input) { return input != kAbsent && node.has_input(input); }

bool may_be_single(const Shape& shape) { return ir::may_equal(ir::element_count(shape), 1); }

void require_single(const TypeContext& node, const QuantizedInput& tensor) {
  for (const int input : {tensor.scale, tensor.zero_point}) {
    if (!has(node, input) || may_be_single(node.shape(input))) continue;
    fail(ErrorCode::InvalidModel, "input ", node.input_name(input), " must be a scalar, but is ", node.shape(input));
  }
}

/// A single value as a scalar, a list with `trailing` axes of length 1 behind it, and anything else as it is.
Term aligned(Expansion& node, int input, int trailing) {
  if (may_be_single(node.shape(input))) return node.reshape(node.input(input), {});
  Shape shape = node.shape(input);
  if (shape.rank() == 1) shape.append(Shape::filled(trailing, 1));
  return node.reshape(node.input(input), shape);
}

class QuantizedProduct : public Operator {
 public:
  explicit QuantizedProduct(const Signature* inputs) : inputs_(*inputs) {}

  void infer_types(InferContext& node) const final {
    node.require_dtype(inputs_.b.values, kBytes);
    for (const QuantizedInput& factor : {inputs_.a, inputs_.b})
      node.require_same_dtype({factor.values, factor.zero_point});
    if (requantizes()) {
      for (const QuantizedInput& tensor : {inputs_.a, inputs_.b, inputs_.y})
        node.require_dtype(tensor.scale, ir::kFloats);
      node.require_dtype(inputs_.y.zero_point, kBytes);
      node.require_dtype(inputs_.bias, {DType::Int32});
    }
    node.set_dtype(0, requantizes() ? node.dtype(inputs_.y.zero_point) : DType::Int32);
  }

 protected:
  const Signature& inputs() const { return inputs_; }

  static Term centred(Expansion& node, const QuantizedInput& factor, int trailing) {
    const Term wide = node.cast(node.input(factor.values), DType::Int16);
    if (!has(node, factor.zero_point)) return wide;
    return node.apply("Sub", {wide, node.cast(aligned(node, factor.zero_point, trailing), DType::Int16)});
  }

  /// The counts say how many axes of the sums follow the one along which a list of scales runs.
  Term finished(Expansion& node, Term sums, int after_a, int after_b) const {
    if (!requantizes()) return sums;
    const auto scale = [&](const QuantizedInput& tensor, int trailing) {
      return node.cast(aligned(node, tensor.scale, trailing), DType::Float32);
    };
    const Term product = node.apply("Mul", {scale(inputs_.a, after_a), scale(inputs_.b, after_b)});
    return node.apply("Requantize",
                      {sums, node.apply("Div", {product, scale(inputs_.y, 0)}), node.input(inputs_.y.zero_point)});
  }

 private:
  bool requantizes() const { return inputs_.y.scale != kAbsent; }

  Signature inputs_;
};

class QuantizedConv final : public QuantizedProduct {
 public:
  QuantizedConv(const NodeSpec& spec, const Signature* inputs)
      : QuantizedProduct(inputs), attributes_(spec.attributes), conv_(spec.attributes) {}

  void infer_shapes(InferContext& node) const override {
    const Shape output = conv_.geometry(node, inputs().b.values).output;
    require_single(node, inputs().a);
    require_single(node, inputs().y);
    for (const int input : {inputs().b.scale, inputs().b.zero_point}) {
      if (has(node, input) && !may_be_single(node.shape(input))) node.require_shape(input, {output[1]});
    }
    if (has(node, inputs().bias)) node.require_shape(inputs().bias, {output[1]});
    node.set_shape(0, output);
  }

  bool expand(Expansion& node) const override {
    const int spatial = node.rank(0) - 2;
    Term sums =
        node.apply("ConvInt16", {centred(node, inputs().a, 0), centred(node, inputs().b, spatial + 1)}, attributes_);
    if (has(node, inputs().bias)) sums = node.apply("Add", {sums, aligned(node, inputs().bias, spatial)});
    node.set_output(0, finished(node, sums, 0, spatial));
    return true;
  }

 private:
  Attributes attributes_;
  ConvAttributes conv_;
};

class QuantizedMatMul final : public QuantizedProduct {
 public:
  using QuantizedProduct::QuantizedProduct;

  void infer_shapes(InferContext& node) const override {
    node.set_shape(0, matmul_shape(node.shape(inputs().a.values), node.shape(inputs().b.values)));
    require_constant_along(node, inputs().a, -1);
    require_constant_along(node, inputs().b, -2);
    require_single(node, inputs().y);
  }

  bool expand(Expansion& node) const override {
    Term a = centred(node, inputs().a, 1);
    Term b = centred(node, inputs().b, 0);
    // Vectors become matrices here, so that the other factor's scales line up with the sums.
    if (node.rank(inputs().a.values) == 1) a = node.apply("Unsqueeze", {a, node.ints({0})});
    if (node.rank(inputs().b.values) == 1) b = node.apply("Unsqueeze", {b, node.ints({1})});
    node.set_output(0, node.reshape(finished(node, node.apply("MatMulInt16", {a, b}), 1, 0), node.output_shape(0)));
    return true;
  }

 private:
  /// Checks that a factor's scale and zero point fit it, and do not vary along the axis that is summed over.
  static void require_constant_along(const TypeContext& node, const QuantizedInput& factor, int summed_axis) {
    Shape lines = node.shape(factor.values);
    if (lines.rank() == 1) return require_single(node, factor);
    const Shape list{lines[lines.rank() - 3 - summed_axis]};
    lines[lines.rank() + summed_axis] = 1;
    for (const int input : {factor.scale, factor.zero_point}) {
      if (!has(node, input) || may_be_single(node.shape(input))) continue;
      const Shape& shape = node.shape(input);
      require(shape.rank() == 1 ? ir::may_equal(shape, list) : ir::may_equal(ir::broadcast(shape, lines), lines),
              "input ", node.input_name(input), " must be a scalar, ", list, " or ", lines, ", but is ", shape);
    }
  }
};

constexpr OperatorEntry kQuantizedProductOps[] = {
    {"ConvInteger", {10}, {2, 4}, {1, 1}, kBytes, Kernels::Plain, make<QuantizedConv, &kInteger>},
    {"QLinearConv", {10}, {8, 9}, {1, 1}, kBytes, Kernels::Plain, make<QuantizedConv, &kLinear>},
    {"MatMulInteger", {10}, {2, 4}, {1, 1}, kBytes, Kernels::Plain, make<QuantizedMatMul, &kInteger>},
    {"QLinearMatMul", {10}, {8, 8}, {1, 1}, kBytes, Kernels::Plain, make<QuantizedMatMul, &kLinear>},
};

}  // namespace

OperatorTable quantized_product_ops() { return kQuantizedProductOps; }

}  // namespace minirt::runtime
