// Reads the one kind of opaque attribute that an operator needs.
#pragma once

#include "ir/attributes.h"
#include "ir/value_type.h"

namespace minirt::onnx {

/// The type that a TYPE_PROTO attribute holds. Fails on any other attribute.
ir::ValueType read_type_attribute(const ir::Attribute& attribute);

}  // namespace minirt::onnx
