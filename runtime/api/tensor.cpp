#include "minirt/tensor.hpp"

#include <algorithm>
#include <cstdint>

#include "api/internals.h"

namespace minirt {

struct Tensor::State {
  ir::Tensor tensor;
  Shape shape;
  Memory memory = Memory::Host;
};

namespace {

ir::Shape checked_shape(DType dtype, const Shape& shape) {
  if (dtype_size(dtype) == 0) ir::fail(ErrorCode::InvalidArgument, "a tensor cannot be of type ", dtype);
  if (shape.size() > ir::kMaxRank || std::ranges::any_of(shape, [](std::int64_t dim) { return dim < 0; })) {
    ir::fail(ErrorCode::InvalidArgument, "a tensor cannot have the shape ", shape);
  }
  return ir::Shape(shape);
}

void require_elements(const void* data, std::size_t bytes) {
  if (data == nullptr && bytes > 0) ir::fail(ErrorCode::InvalidArgument, "the tensor's data is null");
}

}  // namespace

Tensor Internals::to_public(ir::Tensor tensor, Memory memory) {
  Tensor result;
  result.state_ = std::make_shared<Tensor::State>();
  result.state_->memory = memory;
  reassign(result, std::move(tensor));
  return result;
}

const ir::Tensor& Internals::to_ir(const Tensor& tensor) noexcept {
  static const ir::Tensor none;
  return tensor.state_ ? tensor.state_->tensor : none;
}

bool Internals::is_only_copy(const Tensor& tensor) noexcept {
  // Counting a copy of our own orders this after whatever the last other holder did, which use_count() does not.
  return std::shared_ptr(tensor.state_).use_count() == 2;
}

void Internals::reassign(Tensor& tensor, ir::Tensor contents) {
  tensor.state_->shape.assign(contents.shape().begin(), contents.shape().end());
  tensor.state_->tensor = std::move(contents);
}

Result<Tensor> Tensor::zeros(DType dtype, const Shape& shape) {
  return guarded("", [&] {
    ir::Tensor tensor(dtype, checked_shape(dtype, shape));
    std::fill_n(tensor.bytes(), tensor.size_in_bytes(), std::byte{0});
    return Internals::to_public(std::move(tensor));
  });
}

Result<Tensor> Tensor::copy_of(DType dtype, const Shape& shape, const void* data) {
  return guarded("", [&] {
    ir::Tensor tensor(dtype, checked_shape(dtype, shape));
    require_elements(data, tensor.size_in_bytes());
    std::copy_n(static_cast<const std::byte*>(data), tensor.size_in_bytes(), tensor.bytes());
    return Internals::to_public(std::move(tensor));
  });
}

Result<Tensor> Tensor::copy_counted(DType dtype, const Shape& shape, const void* data, std::size_t count) {
  const Status fits = guarded("", [&] {
    if (static_cast<std::size_t>(ir::element_count(checked_shape(dtype, shape))) == count) return;
    ir::fail(ErrorCode::InvalidArgument, count, " values do not fill the shape ", shape);
  });
  return fits ? copy_of(dtype, shape, data) : fits.error();
}

Result<Tensor> Tensor::borrow(DType dtype, const Shape& shape, void* data, Memory memory) {
  return guarded("", [&] {
    const ir::Shape dims = checked_shape(dtype, shape);
    require_elements(data, ir::size_in_bytes(dtype, dims));
    if (reinterpret_cast<std::uintptr_t>(data) % dtype_size(dtype) != 0) {
      ir::fail(ErrorCode::InvalidArgument, "the tensor's data is not aligned for ", dtype);
    }
    const ir::Block unowned(ir::Block(), static_cast<std::byte*>(data));
    return Internals::to_public(ir::Tensor(dtype, dims, unowned), memory);
  });
}

Result<Tensor> Tensor::clone() const {
  if (memory() == Memory::Host) return copy_of(dtype(), shape(), raw_data());
  return guarded("", []() -> Tensor { ir::fail(ErrorCode::InvalidArgument, "a device tensor cannot be cloned"); });
}

DType Tensor::dtype() const noexcept { return Internals::to_ir(*this).dtype(); }

const Shape& Tensor::shape() const noexcept {
  static const Shape none;
  return state_ ? state_->shape : none;
}

Memory Tensor::memory() const noexcept { return state_ ? state_->memory : Memory::Host; }

std::size_t Tensor::size() const noexcept { return static_cast<std::size_t>(Internals::to_ir(*this).size()); }

std::size_t Tensor::size_in_bytes() const noexcept { return Internals::to_ir(*this).size_in_bytes(); }

void* Tensor::raw_data() noexcept { return state_ ? state_->tensor.bytes() : nullptr; }

const void* Tensor::raw_data() const noexcept { return Internals::to_ir(*this).bytes(); }

}  // namespace minirt
