// What is known about a value before it is computed.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "ir/shape.h"
#include "minirt/dtype.hpp"

namespace minirt::ir {

/// Other stands for maps and sparse tensors, which are carried through a file but never computed.
enum class ValueKind : std::uint8_t { Tensor, Sequence, OptionalTensor, OptionalSequence, Other };

struct ValueType {
  /// Of the tensor, or of the tensors inside. Undefined if nothing is known, not even the kind.
  DType dtype = DType::Undefined;
  /// Absent if the rank is unknown, and for every kind but Tensor.
  std::optional<Shape> shape;
  ValueKind kind = ValueKind::Tensor;

  bool operator==(const ValueType&) const = default;
};

/// "float32[1,3,?,?]", "int64[*]" for an unknown rank, "sequence<float32>".
/// An unknown dimension that has a name is shown by that.
std::string describe(const ValueType& type, std::span<const std::string> dimension_names = {});

/// What holds for a value that may be either `a` or `b`.
ValueType common_type(const ValueType& a, const ValueType& b);

}  // namespace minirt::ir
