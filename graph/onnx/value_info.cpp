#include "onnx/value_info.h"

#include "ir/declarations.h"

namespace minirt::onnx {
namespace {

using ir::ValueKind;

void read_shape(const proto::TensorShapeProto& message, ir::Declaration& declaration) {
  if (message.dim_size() > ir::kMaxRank) return;
  ir::Shape& shape = declaration.type.shape.emplace();
  for (const proto::TensorShapeProto::Dimension& dim : message.dim()) {
    shape.push_back(dim.has_dim_value() && dim.dim_value() >= 0 ? dim.dim_value() : ir::kUnknown);
    declaration.dimension_names.emplace_back(dim.dim_param());
  }
}

void read_type(const proto::TypeProto& message, ir::Declaration& declaration) {
  if (!message.has_tensor_type() && !message.has_sequence_type() && !message.has_optional_type() &&
      !message.has_map_type() && !message.has_sparse_tensor_type()) {
    return;
  }
  const bool is_optional = message.has_optional_type();
  const proto::TypeProto& present = is_optional ? message.optional_type().elem_type() : message;
  const bool is_sequence = present.has_sequence_type();
  const proto::TypeProto& element = is_sequence ? present.sequence_type().elem_type() : present;
  ir::ValueType& type = declaration.type;
  type.dtype = static_cast<DType>(element.tensor_type().elem_type());
  if (!element.has_tensor_type()) {
    type.kind = ValueKind::Other;
  } else if (is_optional) {
    type.kind = is_sequence ? ValueKind::OptionalSequence : ValueKind::OptionalTensor;
  } else if (is_sequence) {
    type.kind = ValueKind::Sequence;
  } else if (element.tensor_type().has_shape()) {
    read_shape(element.tensor_type().shape(), declaration);
  }
}

/// Updates the dimensions in place, so that they keep their denotations.
void write_shape(const ir::Shape& shape, const std::vector<std::string>& names, proto::TensorShapeProto& message) {
  if (message.dim_size() != shape.rank()) message.clear_dim();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    auto& dim = axis < message.dim_size() ? *message.mutable_dim(axis) : *message.add_dim();
    dim.clear_value();
    if (shape[axis] != ir::kUnknown) {
      dim.set_dim_value(shape[axis]);
    } else if (axis < std::ssize(names) && !names[axis].empty()) {
      dim.set_dim_param(names[axis]);
    }
  }
}

void write_type(const ir::Declaration& declaration, proto::TypeProto& message) {
  const auto& [dtype, shape, kind] = declaration.type;
  ir::Declaration former;
  read_type(message, former);
  if (former.type.kind != kind) message.Clear();
  proto::TypeProto* inner = &message;
  if (kind == ValueKind::OptionalTensor || kind == ValueKind::OptionalSequence) {
    inner = inner->mutable_optional_type()->mutable_elem_type();
  }
  if (kind == ValueKind::Sequence || kind == ValueKind::OptionalSequence) {
    inner = inner->mutable_sequence_type()->mutable_elem_type();
  }
  proto::TypeProto::Tensor& tensor = *inner->mutable_tensor_type();
  tensor.set_elem_type(static_cast<std::int32_t>(dtype));
  if (shape) {
    write_shape(*shape, declaration.dimension_names, *tensor.mutable_shape());
  } else if (kind == ValueKind::Tensor && tensor.shape().dim_size() <= ir::kMaxRank) {
    tensor.clear_shape();
  }
}

}  // namespace

std::optional<ir::Declaration> take_declaration(proto::ValueInfoProto& message) {
  message.clear_name();
  // The type is carried too, for what the IR leaves out of it: denotations, maps, the shapes within sequences.
  ir::Declaration declaration{.carried = serialize(message)};
  if (declaration.carried.empty()) return {};
  read_type(message.type(), declaration);
  return declaration;
}

void write_value_info(const std::optional<ir::Declaration>& declared, const ir::ValueType& proved,
                      proto::ValueInfoProto& message) {
  const ir::Declaration best = ir::best_known_type(declared, proved);
  merge_fields(best.carried, message);
  if (best.type.dtype != DType::Undefined && best.type.kind != ValueKind::Other) {
    write_type(best, *message.mutable_type());
  }
}

}  // namespace minirt::onnx
