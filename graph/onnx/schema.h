// The classes that are generated from minirt_onnx.proto, in namespace minirt::onnx::proto.
#pragma once

#include <minirt_onnx.pb.h>

#include <string>
#include <string_view>

namespace minirt::onnx {

// Fields that the IR models and the schema leaves out. They are taken from `carried`.
inline constexpr int kNodeOverloadField = 8;
inline constexpr int kFunctionAttributeDefaultsField = 11;
inline constexpr int kFunctionOverloadField = 13;

/// Adds serialized fields to `message`, or fails.
void merge_fields(std::string_view bytes, google::protobuf::MessageLite& message);

/// Fails if the message is too large for protobuf.
void require_serializable(const google::protobuf::MessageLite& message);
std::string serialize(const google::protobuf::MessageLite& message);

}  // namespace minirt::onnx
