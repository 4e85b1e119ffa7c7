// Functions of two elements for the types and operators that the back ends do not serve: integers, booleans and
// float64, comparisons and remainders.
#pragma once

#include <cstddef>
#include <cstdint>

#include "minirt/dtype.hpp"

namespace minirt::kernels::reference {

/// y[i] = a[i] op b[i], in the order of i, so `a` may be `y` or trail it. Strides count elements.
struct Row {
  std::int64_t count = 0;
  std::byte* y = nullptr;
  const std::byte* a = nullptr;
  const std::byte* b = nullptr;
  std::int64_t y_stride = 1;
  std::int64_t a_stride = 1;
  std::int64_t b_stride = 1;
};

/// Why a row was left unfinished.
enum class Fault : std::uint8_t { None, DivisionByZero, DivisionOverflow };

using RowFunction = Fault (*)(const Row& row);

/// Integers wrap around. On booleans Add is Or, and Mul is And.
enum class RowOp : std::uint8_t {
  Add,
  Sub,
  Mul,
  Div,  ///< Integers are rounded towards zero.
  Min,  ///< Propagates NaN, as does Max.
  Max,
  Pow,
  PRelu,
  Mask,       ///< For floats only: see BinaryOp.
  Modulo,     ///< Has the divisor's sign.
  Remainder,  ///< Has the dividend's sign.
  And,        ///< Bit by bit, as are Or and Xor.
  Or,
  Xor,
  ShiftLeft,   ///< A distance that is negative, or the type's width or more, shifts every bit out.
  ShiftRight,  ///< Likewise. It fills with the sign.
  // These give booleans.
  Equal,
  Less,
  LessOrEqual,
};

/// Null where `op` has no meaning for `dtype`, and for the 16-bit floats.
RowFunction row_function(RowOp op, DType dtype);

/// y[i] = b[i] wherever the boolean a[i] is true.
RowFunction masked_copy_function(std::size_t element_size);

}  // namespace minirt::kernels::reference
