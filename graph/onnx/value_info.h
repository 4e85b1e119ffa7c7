// Converts between ValueInfoProto and the types of the IR.
#pragma once

#include <optional>

#include "ir/graph.h"
#include "onnx/schema.h"

namespace minirt::onnx {

/// Takes the name out of `message`, and gives nothing if nothing else is stated.
std::optional<ir::Declaration> take_declaration(proto::ValueInfoProto& message);

/// Writes all but the name. What is `proved` completes the declaration, and replaces it where they disagree.
void write_value_info(const std::optional<ir::Declaration>& declared, const ir::ValueType& proved,
                      proto::ValueInfoProto& message);

}  // namespace minirt::onnx
