#include "core/contexts.h"

namespace minirt::runtime {

const Shape& TypeContext::shape(int input) const {
  const ValueType& known = type(input);
  if (!known.shape) {
    fail(ErrorCode::InvalidModel, "input ", input_name(input), " must be a tensor, but is ", ir::describe(known));
  }
  return *known.shape;
}

int TypeContext::rank(int input) const {
  const ValueType& known = outline(input);
  return (known.shape ? *known.shape : shape(input)).rank();
}

const Shape& TypeContext::output_shape(int output) const {
  const ValueType& known = output_type(output);
  if (!known.shape) fail(ErrorCode::Internal, "the shape of output ", output, " is not known");
  return *known.shape;
}

void TypeContext::require_rank(int input, int expected) const {
  if (!has_input(input) || rank(input) == expected) return;
  fail(ErrorCode::InvalidModel, "input ", input_name(input), " must have rank ", expected, ", but is ", shape(input));
}

void TypeContext::require_rank_at_least(int input, int least) const {
  if (!has_input(input) || rank(input) >= least) return;
  fail(ErrorCode::InvalidModel, "input ", input_name(input), " must have rank ", least, " or more, but is ",
       shape(input));
}

void TypeContext::require_shape(int input, const Shape& expected) const {
  if (!has_input(input) || ir::may_equal(shape(input), expected)) return;
  fail(ErrorCode::InvalidModel, "input ", input_name(input), " must be ", expected, ", but is ", shape(input));
}

void TypeContext::require_dtype(int input, ir::DTypeSet allowed) const {
  if (!has_input(input) || allowed.contains(dtype(input))) return;
  fail(dtype_size(dtype(input)) == 0 ? ErrorCode::Unsupported : ErrorCode::InvalidModel, "input ", input_name(input),
       " cannot be of type ", dtype(input));
}

void TypeContext::require_same_dtype(std::initializer_list<int> inputs) const {
  const int first = *inputs.begin();
  for (const int input : inputs) {
    if (!has_input(input) || dtype(input) == dtype(first)) continue;
    fail(ErrorCode::InvalidModel, "input ", input_name(input), " is ", dtype(input), ", but input ", input_name(first),
         " is ", dtype(first));
  }
}

Operand PrepareContext::temporary_in_order(DType dtype, const Shape& shape, const AxisOrder& order) {
  Operand made = temporary(dtype, shape);
  made.strides = packed_strides(shape, order);
  return made;
}

Operand PrepareContext::scalar(double value, DType dtype) {
  int64_t element = 0;
  Tensor number = Tensor::over(dtype, {}, &element);
  number.assign(std::span(&value, 1));
  return literal(number);
}

Term Expansion::apply(std::string_view op_type, Terms inputs, const Settings& settings) {
  return apply(op_type, inputs, settings, 1).front();
}

Term Expansion::scalar(double value, DType dtype) {
  int64_t element = 0;
  Tensor number = Tensor::over(dtype, {}, &element);
  number.assign(std::span(&value, 1));
  return literal(number);
}

Term Expansion::integer(int64_t value, DType dtype) {
  int64_t element = 0;
  Tensor number = Tensor::over(dtype, {}, &element);
  number.assign(std::span(&value, 1));
  return literal(number);
}

Term Expansion::ints(std::span<const int64_t> values) {
  return literal(Tensor::over(DType::Int64, {std::ssize(values)}, values.data()));
}

Shape Expansion::shape_of(Term term) const { return type_of(term).shape.value(); }

Term Expansion::reshape(Term x, const Shape& shape) {
  return shape_of(x) == shape ? x : apply("Reshape", {x, ints(shape)}, {{"allowzero", 1}});
}

Term Expansion::transpose(Term x, const Dims& order) { return apply("Transpose", {x}, {{"perm", order}}); }

Term Expansion::slice(Term x, int axis, int64_t start, int64_t end, int64_t step) {
  return apply("Slice", {x, ints({start}), ints({end}), ints({axis}), ints({step})});
}

Term Expansion::cast(Term x, DType dtype) {
  return dtype_of(x) == dtype ? x : apply("Cast", {x}, {{"to", static_cast<int64_t>(dtype)}});
}

}  // namespace minirt::runtime
