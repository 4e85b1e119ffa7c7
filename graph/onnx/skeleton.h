// Parses a model without reading its weights.
#pragma once

#include "onnx/byte_source.h"
#include "onnx/schema.h"

namespace minirt::onnx {

/// The whole model, except that a large initializer or attribute tensor has, in place of its elements, a `segment`
/// that gives their range in `source`. They can then be read once, straight into tensor memory.
proto::ModelProto read_skeleton(ByteSource& source);

}  // namespace minirt::onnx
