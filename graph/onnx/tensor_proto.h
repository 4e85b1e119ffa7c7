// Converts between TensorProto and ir::Tensor.
#pragma once

#include <optional>

#include "ir/tensor.h"
#include "ir/value_type.h"
#include "onnx/external_data.h"
#include "onnx/schema.h"
#include "onnx/weight_supplier.h"

namespace minirt::onnx {

/// Fails on a missing type or an impossible shape.
ir::ValueType read_tensor_type(const proto::TensorProto& message);

class TensorReader {
 public:
  /// `model` is what the segments of read_skeleton() refer to.
  TensorReader(const ByteSource& model, ExternalData& external, WeightSupplier* supplier = nullptr)
      : model_(model), external_(external), supplier_(supplier) {}

  /// Takes the type, shape and elements out of `message`. For a type that no Tensor can hold it gives nothing, and
  /// leaves the message complete instead, with its elements inside.
  std::optional<ir::Tensor> take(proto::TensorProto& message);

  /// The same as a dense tensor.
  std::optional<ir::Tensor> take(proto::SparseTensorProto& message);

 private:
  /// Where the elements are, if not in the message.
  std::optional<ExternalData::Location> take_location(proto::TensorProto& message,
                                                      std::optional<std::uint64_t> expected_bytes);

  const ByteSource& model_;
  ExternalData& external_;
  WeightSupplier* supplier_;
};

/// Sets the type and shape, but not the elements.
void write_tensor_type(const ir::Tensor& tensor, proto::TensorProto& message);

std::string_view raw_elements(const ir::Tensor& tensor);

}  // namespace minirt::onnx
