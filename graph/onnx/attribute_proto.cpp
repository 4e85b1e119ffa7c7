#include "onnx/attribute_proto.h"

#include <algorithm>
#include <utility>

namespace minirt::onnx {
namespace {

using Kind = ir::AttributeKind;
using proto::AttributeProto;

bool is_computable(const proto::TensorProto& tensor) { return dtype_size(static_cast<DType>(tensor.data_type())) > 0; }

Kind take_tensor(AttributeProto& message, TensorReader& reader, ir::Attribute& attribute) {
  std::optional<ir::Tensor> tensor = reader.take(*message.mutable_t());
  if (!tensor) return Kind::Opaque;
  attribute.tensors.push_back(std::move(*tensor));
  if (message.t().ByteSizeLong() == 0) message.clear_t();
  return Kind::Tensor;
}

Kind take_tensors(AttributeProto& message, TensorReader& reader, ir::Attribute& attribute) {
  if (!std::all_of(message.tensors().begin(), message.tensors().end(), is_computable)) return Kind::Opaque;
  for (proto::TensorProto& tensor : *message.mutable_tensors()) attribute.tensors.push_back(*reader.take(tensor));
  message.clear_tensors();
  return Kind::Tensors;
}

Kind take_value(AttributeProto& message, TensorReader& reader, ir::Attribute& attribute) {
  if (!message.ref_attr_name().empty()) {
    attribute.strings.emplace_back(message.ref_attr_name());
    message.clear_ref_attr_name();
    return Kind::Reference;
  }
  switch (attribute_type(message)) {
    case AttributeProto::INT:
      attribute.ints.push_back(message.i());
      message.clear_i();
      return Kind::Int;
    case AttributeProto::FLOAT:
      attribute.floats.push_back(message.f());
      message.clear_f();
      return Kind::Float;
    case AttributeProto::STRING:
      attribute.strings.emplace_back(message.s());
      message.clear_s();
      return Kind::String;
    case AttributeProto::INTS:
      attribute.ints.assign(message.ints().begin(), message.ints().end());
      message.clear_ints();
      return Kind::Ints;
    case AttributeProto::FLOATS:
      attribute.floats.assign(message.floats().begin(), message.floats().end());
      message.clear_floats();
      return Kind::Floats;
    case AttributeProto::STRINGS:
      attribute.strings.assign(message.strings().begin(), message.strings().end());
      message.clear_strings();
      return Kind::Strings;
    case AttributeProto::TENSOR:
      return take_tensor(message, reader, attribute);
    case AttributeProto::TENSORS:
      return take_tensors(message, reader, attribute);
    default:
      return Kind::Opaque;
  }
}

AttributeProto::AttributeType write_value(const ir::Attribute& attribute, TensorWriter write_tensor,
                                          AttributeProto& message) {
  switch (attribute.kind) {
    case Kind::Int:
      message.set_i(attribute.ints.front());
      return AttributeProto::INT;
    case Kind::Float:
      message.set_f(attribute.floats.front());
      return AttributeProto::FLOAT;
    case Kind::String:
      message.set_s(attribute.strings.front());
      return AttributeProto::STRING;
    case Kind::Tensor:
      write_tensor(attribute.tensors.front(), *message.mutable_t());
      return AttributeProto::TENSOR;
    case Kind::Ints:
      for (const std::int64_t value : attribute.ints) message.add_ints(value);
      return AttributeProto::INTS;
    case Kind::Floats:
      for (const float value : attribute.floats) message.add_floats(value);
      return AttributeProto::FLOATS;
    case Kind::Strings:
      for (const std::string& value : attribute.strings) message.add_strings(value);
      return AttributeProto::STRINGS;
    case Kind::Tensors:
      for (const ir::Tensor& value : attribute.tensors) write_tensor(value, *message.add_tensors());
      return AttributeProto::TENSORS;
    case Kind::Reference:
      message.set_ref_attr_name(attribute.strings.front());
      break;
    case Kind::Opaque:
      break;
  }
  return AttributeProto::UNDEFINED;
}

}  // namespace

AttributeProto::AttributeType attribute_type(const AttributeProto& message) {
  if (message.type() != AttributeProto::UNDEFINED) return message.type();
  if (message.has_i()) return AttributeProto::INT;
  if (message.has_f()) return AttributeProto::FLOAT;
  if (message.has_s()) return AttributeProto::STRING;
  if (message.has_t()) return AttributeProto::TENSOR;
  if (message.has_g()) return AttributeProto::GRAPH;
  if (message.ints_size() > 0) return AttributeProto::INTS;
  if (message.floats_size() > 0) return AttributeProto::FLOATS;
  if (message.strings_size() > 0) return AttributeProto::STRINGS;
  if (message.tensors_size() > 0) return AttributeProto::TENSORS;
  return message.graphs_size() > 0 ? AttributeProto::GRAPHS : AttributeProto::UNDEFINED;
}

ir::Attribute take_attribute(AttributeProto& message, TensorReader& tensors) {
  ir::Attribute attribute;
  attribute.name = message.name();
  message.clear_name();
  attribute.kind = take_value(message, tensors, attribute);
  if (attribute.kind != Kind::Reference && attribute.kind != Kind::Opaque) message.clear_type();
  attribute.carried = serialize(message);
  return attribute;
}

void write_attribute(const ir::Attribute& attribute, TensorWriter write_tensor, AttributeProto& message) {
  merge_fields(attribute.carried, message);
  message.set_name(attribute.name);
  const AttributeProto::AttributeType type = write_value(attribute, write_tensor, message);
  if (type != AttributeProto::UNDEFINED) message.set_type(type);
}

}  // namespace minirt::onnx
