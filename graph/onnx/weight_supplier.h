// Lets the caller of an import stand in for reading the weights.
#pragma once

#include <string_view>

#include "ir/function_ref.h"
#include "ir/tensor.h"
#include "onnx/byte_source.h"

namespace minirt::onnx {

/// Between them, its two functions are shown all that the model is made of, but for the elements of
/// tensors of 4 and 2 bits that lie apart.
class WeightSupplier {
 public:
  /// The model, except for the elements that lie apart.
  virtual void note_structure(std::string_view bytes) = 0;
  /// Gives a tensor equal to that of `read`, which reads it from `range`.
  virtual ir::Tensor supply(DType dtype, const ir::Shape& shape, const ByteSource& source, ByteRange range,
                            ir::FunctionRef<ir::Tensor()> read) = 0;

 protected:
  ~WeightSupplier() = default;
};

}  // namespace minirt::onnx
