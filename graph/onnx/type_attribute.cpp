#include "onnx/type_attribute.h"

#include "ir/failure.h"
#include "onnx/value_info.h"

namespace minirt::onnx {

ir::ValueType read_type_attribute(const ir::Attribute& attribute) {
  proto::AttributeProto message;
  ir::require(message.ParseFromString(attribute.carried) && message.has_tp(), "attribute '", attribute.name,
              "' must be a type");
  proto::ValueInfoProto value;
  *value.mutable_type() = message.tp();
  return take_declaration(value).value_or(ir::Declaration{}).type;
}

}  // namespace minirt::onnx
