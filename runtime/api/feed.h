// A value that a Session holds between runs: an input, a result or a state.
#pragma once

#include <optional>

#include "core/container.h"

namespace minirt::runtime {

/// It keeps its memory alive, unless that is borrowed from the caller.
struct Feed {
  /// False for one that has not been given, and for an optional without a value.
  explicit operator bool() const { return sequence || tensor.dtype() != DType::Undefined; }

  /// Its shape is the model's, however its elements lie.
  Tensor tensor;
  bool on_device = false;
  /// See Argument.
  int outermost = 0;
  /// In place of the tensor.
  std::optional<Container> sequence;
};

}  // namespace minirt::runtime
