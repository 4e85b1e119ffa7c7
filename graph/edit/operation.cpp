#include "edit/operation.h"

#include <cmath>

#include "edit/references.h"
#include "edit/refusal.h"
#include "edit/types.h"
#include "ir/dtype.h"

namespace minirt::edit {
namespace {

DType type_for_numbers(const ResolvedOperand* first) {
  DType dtype = DType::Undefined;
  if (first != nullptr && first->constant) dtype = first->constant->dtype();
  if (first != nullptr && first->value != nullptr) dtype = known_type(*first->value).type.dtype;
  if (dtype == DType::Undefined) {
    refuse("a number takes the type of the first input, which is not known here; give a tensor instead");
  }
  return dtype;
}

/// Floating-point types may round, but not overflow.
ir::Tensor scalar_of(double number, DType dtype) {
  ir::Tensor scalar = ir::Tensor::scalar(dtype, number);
  const double held = scalar.to_double();
  if (ir::kFloats.contains(dtype) ? std::isfinite(number) != std::isfinite(held) : held != number) {
    refuse("the first input's type, ", dtype, ", cannot hold ", number);
  }
  return scalar;
}

ir::Tensor scalar_of(std::int64_t number, DType dtype) {
  const bool is_exact = dtype == DType::Int64 || (dtype == DType::UInt64 && number >= 0);
  return is_exact ? ir::Tensor::from_integers(dtype, {}, {&number, 1}) : scalar_of(static_cast<double>(number), dtype);
}

}  // namespace

ResolvedOperand resolve(const Operand& operand, ir::Graph& scope, const ResolvedOperand* first) {
  if (const auto* name = std::get_if<std::string>(&operand)) {
    return {name->empty() ? nullptr : &find_visible_tensor(scope, *name)};
  }
  if (const auto* tensor = std::get_if<ir::Tensor>(&operand)) return {.constant = *tensor};
  const DType dtype = type_for_numbers(first);
  if (const auto* integer = std::get_if<std::int64_t>(&operand)) return {.constant = scalar_of(*integer, dtype)};
  return {.constant = scalar_of(std::get<double>(operand), dtype)};
}

}  // namespace minirt::edit
