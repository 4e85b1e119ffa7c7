// A single TensorProto, as in the .pb files of ONNX's test data.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "ir/tensor.h"

namespace minirt::onnx {

struct NamedTensor {
  std::string name;
  ir::Tensor tensor;
};

NamedTensor parse_tensor_proto(std::span<const std::byte> bytes);
std::string serialize_tensor_proto(std::string_view name, const ir::Tensor& tensor);

}  // namespace minirt::onnx
