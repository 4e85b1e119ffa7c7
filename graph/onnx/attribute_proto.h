// Converts between AttributeProto and ir::Attribute.
#pragma once

#include "ir/attributes.h"
#include "ir/function_ref.h"
#include "onnx/tensor_proto.h"

namespace minirt::onnx {

/// For one node or function. It is far above real use, and low enough for look-ups to be linear.
inline constexpr int kMaxAttributes = 1000;

/// The stated type or, as early files state none, that of the field which is set.
proto::AttributeProto::AttributeType attribute_type(const proto::AttributeProto& message);

/// Empties `message`. Graphs come out as Opaque, so the caller takes them out first.
ir::Attribute take_attribute(proto::AttributeProto& message, TensorReader& tensors);

using TensorWriter = ir::FunctionRef<void(const ir::Tensor&, proto::TensorProto&)>;

void write_attribute(const ir::Attribute& attribute, TensorWriter write_tensor, proto::AttributeProto& message);

}  // namespace minirt::onnx
