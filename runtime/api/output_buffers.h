// The memory that one of a Session's outputs is written to.
#pragma once

#include <array>
#include <cstddef>

#include "ir/memory.h"
#include "ir/value_type.h"
#include "minirt/tensor.hpp"

namespace minirt {

/// Reuses a buffer once the caller has let go of it. There are two, so that feeding a state output back as the next
/// run's input allocates nothing either.
class OutputBuffers {
 public:
  /// A default-constructed Tensor undoes it.
  void bind(const Tensor& tensor) { bound_ = tensor; }

  /// The tensor to write a result of this type to. Fails if a bound one does not fit.
  const Tensor& take(const ir::ValueType& type, const std::string& name);

 private:
  struct Buffer {
    Tensor tensor;
    ir::Block memory;
    std::size_t capacity = 0;

    bool is_free() const;
  };

  Tensor bound_;
  std::array<Buffer, 2> buffers_;
};

}  // namespace minirt
