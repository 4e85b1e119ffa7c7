#include "ops/tensor/common.h"

#include <limits>

#include "backends/backend.h"

namespace minirt::runtime {

IntegerList::IntegerList(const NodeSpec& spec, std::string_view attribute, int input, int input_since_opset)
    : input_(input) {
  if (spec.opset < input_since_opset) attribute_ = spec.attributes.get_ints(attribute);
}

std::optional<IntegerSpan> IntegerList::get(TypeContext& node) const {
  if (attribute_) return *attribute_;
  if (length(node) == 0) return IntegerSpan();
  node.require_dtype(input_, ir::kIntegers);
  return node.integers(input_);
}

int64_t IntegerList::length(const TypeContext& node) const {
  if (attribute_) return std::ssize(*attribute_);
  if (!node.has_input(input_)) return 0;
  // Exporters write a scalar for a list of one.
  if (node.rank(input_) != 0) node.require_rank(input_, 1);
  return ir::element_count(node.shape(input_));
}

kernels::AxisSplit dense_split(const Shape& shape, int axis) {
  return {ir::element_count(shape.slice(0, axis)), shape[axis], ir::element_count(shape.slice(axis + 1))};
}

Shape to_shape(std::span<const int64_t> lengths) {
  for (const int64_t length : lengths) require(length >= 0, "shape ", lengths, " has a negative dimension");
  return Shape(lengths);
}

std::optional<Shape> stated_shape(TypeContext& node, int input) {
  const IntegerList list(input);
  if (const std::optional<IntegerSpan> lengths = list.get(node)) return to_shape(*lengths);
  if (list.length(node) == kUnknown) return std::nullopt;
  return Shape::filled(list.length(node), kUnknown);
}

DType dtype_attribute(const Attributes& attributes, std::string_view name, std::optional<DType> fallback) {
  if (fallback && !attributes.has(name)) return *fallback;
  const int64_t number = attributes.get_int(name);
  require(number > 0 && number <= std::numeric_limits<std::int32_t>::max(), "attribute '", name, "' is ", number,
          ", which is not a type");
  const auto dtype = static_cast<DType>(number);
  if (!(name == "to" ? ir::kStorableTypes : ir::kAllTypes).contains(dtype))
    fail(ErrorCode::Unsupported, "attribute '", name, "': type ", dtype, " is not supported");
  return dtype;
}

Tensor constant_value(const Attributes& attributes) {
  const auto floats = [&](std::string_view name, const Shape& shape) {
    const std::vector<float> values = attributes.get_floats(name);
    return Tensor::from_doubles(DType::Float32, shape, std::vector<double>(values.begin(), values.end()));
  };
  for (const ir::Attribute& attribute : attributes) {
    const std::string& name = attribute.name;
    if (name == "value_float") return floats(name, {});
    if (name == "value_floats") return floats(name, {std::ssize(attributes.get_floats(name))});
    if (name == "value_int") return Tensor::from_integers(DType::Int64, {}, Dims{attributes.get_int(name)});
    if (name == "value_ints") return Tensor::int64_list(attributes.get_ints(name));
    if (name == "value_string" || name == "value_strings") fail(ErrorCode::Unsupported, "type string is not supported");
    if (name != "value" && name != "sparse_value") continue;
    if (attribute.kind != ir::AttributeKind::Opaque) return attributes.get_tensor(name);
    fail(ErrorCode::Unsupported, "attribute '", name, "' is a sparse tensor, or of a type that is not supported");
  }
  fail(ErrorCode::InvalidModel, "attribute 'value' is missing");
}

void require_scalar(const TypeContext& node, int input) {
  if (!node.has_input(input)) return;
  require(ir::may_equal(ir::element_count(node.shape(input)), 1), "input ", node.input_name(input),
          " must be a scalar, but is ", node.shape(input));
}

void arrange_copy(LayoutContext& node) {
  const Layout layout{node.order(0), Gaps::Anywhere};
  node.run_as_copies();
  node.read(0, layout);
  node.write(0, layout);
}

bool prefer_device(LayoutContext& node, Problem problem) {
  if (node.has_device()) node.run_on_backend(problem);
  return node.has_device();
}

Operand packed(PrepareContext& node, const Operand& x, DType dtype, const AxisOrder& order) {
  const Layout layout = order.empty() ? Layout::dense(x.rank()) : Layout{order};
  if (!x || (x.dtype == dtype && layout.admits(x.shape, x.strides))) return x;
  Operand copy = node.temporary_in_order(dtype, x.shape, layout.order);
  emit_copy(node, x, copy);
  return copy;
}

void emit_copy(PrepareContext& node, const Operand& x, const Operand& y) {
  if (y.size() > 0) node.backend().copy(node, x.broadcast_to(y.shape), y);
}

void emit_fill(PrepareContext& node, const Tensor& value, const Operand& y) {
  emit_copy(node, node.literal(value.reshaped({})), y);
}

}  // namespace minirt::runtime
