#include "onnx/skeleton.h"

#include <array>

#include "ir/failure.h"
#include "onnx/import.h"
#include "onnx/wire.h"

namespace minirt::onnx {
namespace {

using proto::TensorProto;

enum class Message : std::uint8_t { Model, Function, Graph, Node, Attribute, Tensor };

/// Field `number` of `parent` is a `child`.
struct Nesting {
  Message parent;
  int number;
  Message child;
};

/// The ways from a model to its tensors.
constexpr std::array<Nesting, 9> kNestings{{
    {Message::Model, proto::ModelProto::kGraphFieldNumber, Message::Graph},
    {Message::Model, proto::ModelProto::kFunctionsFieldNumber, Message::Function},
    {Message::Function, proto::FunctionProto::kNodeFieldNumber, Message::Node},
    {Message::Graph, proto::GraphProto::kNodeFieldNumber, Message::Node},
    {Message::Graph, proto::GraphProto::kInitializerFieldNumber, Message::Tensor},
    {Message::Node, proto::NodeProto::kAttributeFieldNumber, Message::Attribute},
    {Message::Attribute, proto::AttributeProto::kTFieldNumber, Message::Tensor},
    {Message::Attribute, proto::AttributeProto::kGFieldNumber, Message::Graph},
    {Message::Attribute, proto::AttributeProto::kGraphsFieldNumber, Message::Graph},
}};

/// Smaller tensors are cheaper to copy along than to read separately.
constexpr std::uint64_t kSmallestLeftBehind = 1024;

const Nesting* find_nesting(Message parent, const Field& field) {
  for (const Nesting& nesting : kNestings) {
    if (nesting.parent == parent && nesting.number == field.number && field.is_delimited) return &nesting;
  }
  return nullptr;
}

/// Packed floats are laid out just like raw data.
bool holds_raw_elements(const Field& field, std::uint64_t data_type) {
  return field.number == TensorProto::kRawDataFieldNumber ||
         (field.number == TensorProto::kFloatDataFieldNumber && data_type == static_cast<int>(DType::Float32));
}

void copy_tensor(ByteSource& source, ByteRange rest, std::string& skeleton) {
  std::uint64_t data_type = 0;
  while (rest.size() > 0) {
    const Field field = read_field(source, rest);
    rest.begin = field.whole.end;
    if (field.number == TensorProto::kDataTypeFieldNumber) data_type = field.value;
    if (field.number == TensorProto::kSegmentFieldNumber) {
      ir::fail(ErrorCode::Unsupported, "tensors that are stored in segments are not supported");
    }
    if (field.payload.size() >= kSmallestLeftBehind && holds_raw_elements(field, data_type)) {
      const std::string segment = encode_field(TensorProto::Segment::kBeginFieldNumber, field.payload.begin) +
                                  encode_field(TensorProto::Segment::kEndFieldNumber, field.payload.end);
      skeleton += encode_field(TensorProto::kSegmentFieldNumber, segment);
    } else {
      source.append_to(skeleton, field.whole);
    }
  }
}

/// `depth` counts the nodes that enclose the message.
void copy_message(ByteSource& source, ByteRange rest, Message message, int depth, std::string& skeleton) {
  if (message == Message::Tensor) return copy_tensor(source, rest, skeleton);
  if (message == Message::Graph && depth > kMaxNesting) {
    ir::fail(ErrorCode::Unsupported, "subgraphs nest too deeply: the limit is ", kMaxNesting, " levels");
  }
  while (rest.size() > 0) {
    const Field field = read_field(source, rest);
    rest.begin = field.whole.end;
    if (const Nesting* nesting = find_nesting(message, field)) {
      const std::size_t payload_offset = begin_field(skeleton, field.number);
      copy_message(source, field.payload, nesting->child, depth + (message == Message::Node ? 1 : 0), skeleton);
      end_field(skeleton, payload_offset);
    } else {
      ir::require(skeleton.size() + field.whole.size() <= kLargestMessage, "the file is too large for an ONNX model");
      source.append_to(skeleton, field.whole);
    }
  }
}

}  // namespace

proto::ModelProto read_skeleton(ByteSource& source) {
  std::string skeleton;
  copy_message(source, source.all(), Message::Model, 0, skeleton);
  proto::ModelProto model;
  merge_fields(skeleton, model);
  return model;
}

}  // namespace minirt::onnx
