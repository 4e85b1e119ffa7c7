#include "ir/value_type.h"

#include "ir/failure.h"

namespace minirt::ir {
namespace {

std::string describe_shape(const std::optional<Shape>& shape, std::span<const std::string> names) {
  if (!shape) return "[*]";
  std::string dims;
  for (int axis = 0; axis < shape->rank(); ++axis) {
    if (axis > 0) dims += ',';
    if ((*shape)[axis] != kUnknown) {
      dims += text((*shape)[axis]);
    } else {
      dims += axis < std::ssize(names) && !names[axis].empty() ? std::string_view(names[axis]) : "?";
    }
  }
  return text("[", dims, "]");
}

}  // namespace

std::string describe(const ValueType& type, std::span<const std::string> dimension_names) {
  switch (type.kind) {
    case ValueKind::Tensor:
      return text(type.dtype, describe_shape(type.shape, dimension_names));
    case ValueKind::Sequence:
      return text("sequence<", type.dtype, ">");
    case ValueKind::OptionalTensor:
      return text("optional<", type.dtype, ">");
    case ValueKind::OptionalSequence:
      return text("optional<sequence<", type.dtype, ">>");
    case ValueKind::Other:
      break;
  }
  return "a map, a sparse tensor or a nested type";
}

ValueType common_type(const ValueType& a, const ValueType& b) {
  if (a.dtype != b.dtype || a.kind != b.kind) return {};
  ValueType common = a;
  if (!a.shape || !b.shape || a.shape->rank() != b.shape->rank()) {
    common.shape.reset();
    return common;
  }
  for (int axis = 0; axis < a.shape->rank(); ++axis) {
    if ((*a.shape)[axis] != (*b.shape)[axis]) (*common.shape)[axis] = kUnknown;
  }
  return common;
}

}  // namespace minirt::ir
