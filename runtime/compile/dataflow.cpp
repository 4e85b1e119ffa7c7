#include "compile/dataflow.h"

#include <utility>

namespace minirt::runtime {

bool is_open(const ValueType& type) {
  return type.kind == ValueKind::Tensor && !(type.shape && ir::is_concrete(*type.shape));
}

DType host_storage(const ValueType& type) {
  if (type.kind != ValueKind::Tensor) return DType::Int64;
  return ir::kHalfFloats.contains(type.dtype) ? DType::Float32 : type.dtype;
}

Shape storage_shape(const ValueType& type) { return is_open(type) ? Shape{0} : type.shape.value_or(Shape{}); }

BufferId Dataflow::add_buffer(Buffer buffer) {
  buffers_.push_back(std::move(buffer));
  addresses_.push_back(nullptr);
  return buffer_count() - 1;
}

BufferId Dataflow::add_buffer(std::shared_ptr<Constant> constant, bool on_device) {
  Buffer buffer{Buffer::Kind::Constant, constant->dtype(), constant->size(), on_device};
  buffer.constant = std::move(constant);
  return add_buffer(std::move(buffer));
}

ViewId Dataflow::add_view(BufferId buffer, const Shape& shape, const Strides& strides, int64_t offset) {
  const auto id = static_cast<ViewId>(views_.size());
  const bool empty = shape.contains(0);
  views_.push_back({buffer, empty ? 0 : offset, shape, empty ? packed_strides(shape) : strides});
  buffers_[buffer].views.push_back(id);
  return id;
}

ViewId Dataflow::add_array(DType dtype, const Shape& shape, const AxisOrder& order, bool on_device) {
  const BufferId buffer = add_buffer(Buffer{Buffer::Kind::Arena, dtype, ir::element_count(shape), on_device});
  return add_view(buffer, shape, packed_strides(shape, order));
}

Term Dataflow::add_value(const ValueType& type, ViewId home) {
  values_.push_back({.type = type});
  if (home != kNoView) values_.back().forms.push_back(home);
  return {static_cast<int>(values_.size()) - 1};
}

Term Dataflow::add_constant(const Tensor& tensor) {
  const BufferId buffer = add_buffer(std::make_shared<Constant>(tensor));
  const Term term = add_value({tensor.dtype(), tensor.shape()},  //
                              add_view(buffer, tensor.shape(), packed_strides(tensor.shape())));
  value(term).contents = tensor;
  return term;
}

bool Dataflow::is_constant(Term term) {
  return !value(term).forms.empty() && buffer_of(home(term)).kind == Buffer::Kind::Constant;
}

bool Dataflow::fills_buffer(ViewId id) {
  const View& whole = view(id);
  return whole.offset == 0 && ir::element_count(whole.shape) == buffer_of(id).size &&
         Layout{memory_order(whole.shape, whole.strides)}.admits(whole.shape, whole.strides);
}

Operand Dataflow::operand(ViewId id) {
  if (id == kNoView) return {};
  const View& placed = view(id);
  const Buffer& memory = buffer(placed.buffer);
  return {memory.dtype,  placed.shape,  placed.strides,
          placed.buffer, placed.offset, memory.kind == Buffer::Kind::Constant};
}

}  // namespace minirt::runtime
