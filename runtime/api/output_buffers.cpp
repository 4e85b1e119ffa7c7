#include "api/output_buffers.h"

#include <algorithm>

#include "api/internals.h"

namespace minirt {

// The block's two owners are this and its tensor.
bool OutputBuffers::Buffer::is_free() const {
  return !memory || (Internals::is_only_copy(tensor) && memory.use_count() == 2);
}

const Tensor& OutputBuffers::take(const ir::ValueType& type, const std::string& name) {
  if (type.kind != ir::ValueKind::Tensor) {
    ir::fail(ErrorCode::Unsupported, "output '", name, "' is of type ", ir::describe(type), ", which is not supported");
  }
  if (bound_.dtype() != DType::Undefined) {
    const ir::Tensor& bound = Internals::to_ir(bound_);
    if (bound.dtype() == type.dtype && bound.shape() == type.shape) return bound_;
    ir::fail(ErrorCode::InvalidArgument, "output '", name, "' is ", ir::describe(type),
             ", but the tensor bound to it is ", bound.dtype(), bound.shape());
  }

  if (!buffers_[0].is_free()) std::swap(buffers_[0], buffers_[1]);
  Buffer& buffer = buffers_[0];
  const std::size_t bytes = ir::size_in_bytes(type.dtype, *type.shape);
  if (!buffer.memory || !buffer.is_free() || buffer.capacity < bytes) {
    buffer = {};
    buffer = {Internals::to_public({}), ir::allocate_block(bytes), bytes};
  }
  Internals::reassign(buffer.tensor, ir::Tensor(type.dtype, *type.shape, buffer.memory));
  return buffer.tensor;
}

}  // namespace minirt
