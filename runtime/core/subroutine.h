// Calling a program: a model from its Session, or a subgraph from the kernel of a Loop.
#pragma once

#include <cstddef>
#include <span>

#include "core/ir_names.h"
#include "core/layout.h"

namespace minirt::runtime {

/// A value in the model's own type, without gaps. A container is its handle.
struct Argument {
  ValueType type;
  const std::byte* data = nullptr;
  bool on_device = false;
  /// The axis that lies outermost, with the others in their order within it. So 0 is row-major. A tensor that grows
  /// along this axis leaves its elements where they are.
  int outermost = 0;
};

/// The order of an Argument's axes in memory.
AxisOrder order_with_outermost(int rank, int outermost);

/// Copies a tensor on the host into row-major order.
void copy_in_row_major_order(const Argument& tensor, std::byte* target);

/// The body of one node. It keeps its plans through every bind of that node.
class Subroutine {
 public:
  virtual ~Subroutine() = default;

  /// From now on each call makes that result the next call's argument. Where the body only passes the value on, or
  /// extends it by a Concat, what was there is not copied.
  virtual void carry(int result, int argument) = 0;

  /// The body's inputs, followed by its captures. They lie on the host.
  virtual std::span<Argument> arguments() = 0;
  virtual void call() = 0;
  /// It stays valid through the next call. Only one that is carried may not be row-major.
  virtual const Argument& result(int index) const = 0;

  /// What can be told of the results from the arguments' types alone, for a body that is never called.
  virtual std::span<const ValueType> infer_results() = 0;
};

}  // namespace minirt::runtime
