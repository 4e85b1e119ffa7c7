#include "onnx/schema.h"

#include <google/protobuf/io/coded_stream.h>

#include "ir/failure.h"
#include "onnx/import.h"
#include "onnx/wire.h"

namespace minirt::onnx {
namespace {

/// A graph, a node and an attribute for each level of subgraphs, and room for a nested type in the innermost.
constexpr int kDeepestMessage = 3 * kMaxNesting + 32;

void require_within_limit(std::size_t bytes) {
  if (bytes > kLargestMessage) {
    ir::fail(ErrorCode::Unsupported, "a protobuf message holds at most 2 GiB, and this one needs ",
             ir::describe_bytes(bytes));
  }
}

}  // namespace

void parse_into(std::string_view bytes, google::protobuf::MessageLite& message) {
  if (bytes.empty()) return;
  require_within_limit(bytes.size());
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  stream.SetRecursionLimit(kDeepestMessage);
  ir::require(message.MergeFromCodedStream(&stream) && stream.ConsumedEntireMessage(),
              "the file is damaged: it is not a valid protobuf message");
}

void require_serializable(const google::protobuf::MessageLite& message) {
  require_within_limit(message.ByteSizeLong());
}

std::string serialize(const google::protobuf::MessageLite& message) {
  require_serializable(message);
  return message.SerializeAsString();
}

}  // namespace minirt::onnx
