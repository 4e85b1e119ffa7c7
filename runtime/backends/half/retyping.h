// Stand-ins of another type for a problem's operands.
#pragma once

#include "backends/backend.h"

namespace minirt::runtime {

/// Also false for one that is absent.
inline bool is_half(const Address& operand) { return operand && operand.dtype == DType::Float16; }

/// Any operand that has no gaps, as a row of its elements.
Operand flattened(Operand operand);

/// Channels-last images as [pixels][channels].
Operand as_pixels(Operand images, int64_t channels, int64_t pixel_stride);

/// Gives operands that are absent or of its type as they are. For others it makes temporaries without gaps, whose axes
/// lie in `order`, or by default row-major.
class Retyping {
 public:
  Retyping(const Backend& backend, PrepareContext& plan, DType dtype) : backend_(backend), plan_(plan), dtype_(dtype) {}

  /// An input. What it only repeats is converted once.
  Operand read(const Operand& x, const AxisOrder& order) const;
  Operand read(const Operand& x) const { return read(x, Layout::dense(x.rank()).order); }
  /// The same in the order that it has.
  Operand read_in_order(const Operand& x) const;
  /// One that is read only through pack(), which converts a constant without keeping a copy.
  Operand read_packed(Operand weight, bool is_dense) const;
  /// A dense row. A constant is converted once.
  Operand read_bias(const Operand& bias) const;

  /// Calls `compute(output)`, and has what that writes end up in `y`.
  void write(const Operand& y, const AxisOrder& order, FunctionRef<void(const Operand&)> compute) const;
  void write(const Operand& y, FunctionRef<void(const Operand&)> compute) const {
    write(y, Layout::dense(y.rank()).order, compute);
  }

 private:
  const Backend& backend_;
  PrepareContext& plan_;
  DType dtype_;
};

}  // namespace minirt::runtime
