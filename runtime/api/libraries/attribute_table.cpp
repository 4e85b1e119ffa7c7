// From the IR's attributes to minirt_attribute.
#include "api/libraries/attribute_table.h"

namespace minirt::runtime {
namespace {

template <typename T>
const T* data_or_null(const std::vector<T>& values) {
  return values.empty() ? nullptr : values.data();
}

}  // namespace

minirt_tensor c_view(const Tensor& tensor) {
  return {static_cast<minirt_dtype>(tensor.dtype()), tensor.rank(), tensor.shape().data(),
          const_cast<std::byte*>(tensor.bytes()), MINIRT_MEMORY_HOST};
}

AttributeTable::AttributeTable(const Attributes& attributes) {
  using Kind = ir::AttributeKind;
  for (const ir::Attribute& attribute : attributes) {
    const auto add_if = [&](Kind single, Kind list, minirt_attribute_type type) {
      if (attribute.kind == single || attribute.kind == list) add(attribute, type, attribute.kind == list);
    };
    add_if(Kind::Int, Kind::Ints, MINIRT_ATTRIBUTE_INT);
    add_if(Kind::Float, Kind::Floats, MINIRT_ATTRIBUTE_FLOAT);
    add_if(Kind::String, Kind::Strings, MINIRT_ATTRIBUTE_STRING);
    add_if(Kind::Tensor, Kind::Tensors, MINIRT_ATTRIBUTE_TENSOR);
  }
}

void AttributeTable::add(const ir::Attribute& attribute, minirt_attribute_type type, bool is_list) {
  Converted& values = converted_.emplace_back();
  values.floats = attribute.floats;
  for (const int64_t value : attribute.ints) values.floats.push_back(static_cast<float>(value));
  for (const std::string& value : attribute.strings) values.strings.push_back({value.c_str(), value.size()});
  for (const Tensor& value : attribute.tensors) values.tensors.push_back(c_view(value));
  rows_.push_back({.name = attribute.name.c_str(),
                   .type = type,
                   .is_list = is_list ? 1 : 0,
                   .count = values.floats.size() + values.strings.size() + values.tensors.size(),
                   .ints = data_or_null(attribute.ints),
                   .floats = data_or_null(values.floats),
                   .strings = data_or_null(values.strings),
                   .tensors = data_or_null(values.tensors)});
}

}  // namespace minirt::runtime
