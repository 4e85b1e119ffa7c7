#include "minirt/container_file.hpp"

#include "api/internals.h"
#include "onnx/tensor_file.h"
#include "onnx/wire.h"
#include "platform/files.h"

namespace minirt {
namespace {

/// SequenceProto and OptionalProto number their fields alike.
enum ContainerField : std::uint8_t { kName = 1, kElementKind = 2, kTensors = 3, kSequences = 5 };

/// The payloads of `wanted`, in a message that may hold nothing else but its name and kind.
std::vector<std::string> contents(std::string message, ContainerField wanted, std::string_view expected) {
  std::vector<std::string> payloads = onnx::take_fields(message, wanted);
  onnx::ByteSource source(message);
  for (onnx::ByteRange rest = source.all(); rest.size() > 0;) {
    const onnx::Field field = onnx::read_field(source, rest);
    if (field.number != (field.is_delimited ? kName : kElementKind))
      ir::fail(ErrorCode::InvalidArgument, "this is not ", expected);
    rest.begin = field.whole.end;
  }
  return payloads;
}

std::vector<Tensor> parse_tensors(const std::vector<std::string>& protos) {
  std::vector<Tensor> tensors;
  tensors.reserve(protos.size());
  for (const std::string& proto : protos) {
    tensors.push_back(Internals::to_public(onnx::parse_tensor_proto(std::as_bytes(std::span(proto))).tensor));
  }
  return tensors;
}

std::vector<Tensor> parse_sequence(const std::string& message) {
  return parse_tensors(contents(message, kTensors, "a SequenceProto of tensors"));
}

}  // namespace

Result<std::optional<std::vector<Tensor>>> read_container_proto(const std::string& path, const TensorInfo& info) {
  return guarded(path, [&]() -> std::optional<std::vector<Tensor>> {
    const std::string message = platform::read_file(path);
    if (!info.is_optional) return parse_sequence(message);
    const std::vector<std::string> values = info.is_sequence
                                                ? contents(message, kSequences, "an OptionalProto of a sequence")
                                                : contents(message, kTensors, "an OptionalProto of a tensor");
    if (values.size() > 1) ir::fail(ErrorCode::InvalidArgument, "an optional holds one value, not ", values.size());
    if (values.empty()) return std::nullopt;
    return info.is_sequence ? parse_sequence(values[0]) : parse_tensors(values);
  });
}

}  // namespace minirt
