#include "minirt/tensor.hpp"

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include "api/feed.h"
#include "api/internals.h"
#include "api/load/loaded_model.h"
#include "core/subroutine.h"

namespace minirt {

struct Tensor::State {
  bool is_put_off() const { return outermost != 0 || device_model; }
  /// In row-major order, and in `memory`.
  const ir::Tensor& elements();

  ir::Tensor tensor;
  Shape shape;
  Memory memory = Memory::Host;

  // See Internals::reassign().
  int outermost = 0;
  std::optional<Model> device_model;
  std::mutex mutex;
  ir::Tensor copy;
};

namespace {

ir::Shape checked_shape(DType dtype, std::span<const std::int64_t> shape) {
  if (dtype_size(dtype) == 0) ir::fail(ErrorCode::InvalidArgument, "a tensor cannot be of type ", dtype);
  if (shape.size() > ir::kMaxRank || std::ranges::any_of(shape, [](std::int64_t dim) { return dim < 0; })) {
    ir::fail(ErrorCode::InvalidArgument, "a tensor cannot have the shape ", shape);
  }
  return ir::Shape(shape);
}

void require_elements(const void* data, std::size_t bytes) {
  if (data == nullptr && bytes > 0) ir::fail(ErrorCode::InvalidArgument, "the tensor's data is null");
}

ir::Tensor download(const Model& model, const ir::Tensor& on_device) {
  ir::Tensor host(on_device.dtype(), on_device.shape());
  const auto queue = Internals::loaded(model).accelerator()->make_queue(nullptr);
  queue->with_device([&] { queue->download(on_device.bytes(), host.bytes(), host.size_in_bytes()); });
  return host;
}

const ir::Tensor& no_tensor() {
  static const ir::Tensor none;
  return none;
}

}  // namespace

const ir::Tensor& Tensor::State::elements() {
  if (!is_put_off()) return tensor;
  const std::lock_guard lock(mutex);
  if (copy.dtype() != DType::Undefined) return copy;
  const ir::Tensor host = device_model ? download(*device_model, tensor) : tensor;
  if (outermost == 0) return copy = host;
  ir::Tensor ordered(tensor.dtype(), tensor.shape());
  runtime::copy_in_row_major_order({{host.dtype(), host.shape()}, host.bytes(), false, outermost}, ordered.bytes());
  return copy = ordered;
}

ir::Tensor borrowed_tensor(DType dtype, std::span<const std::int64_t> shape, void* data) {
  const ir::Shape dims = checked_shape(dtype, shape);
  require_elements(data, ir::size_in_bytes(dtype, dims));
  if (reinterpret_cast<std::uintptr_t>(data) % dtype_size(dtype) != 0) {
    ir::fail(ErrorCode::InvalidArgument, "the tensor's data is not aligned for ", dtype);
  }
  return ir::Tensor::over(dtype, dims, data);
}

Tensor Internals::to_public(ir::Tensor tensor, Memory memory) {
  Tensor result;
  result.state_ = std::make_shared<Tensor::State>();
  result.state_->memory = memory;
  reassign(result, std::move(tensor));
  return result;
}

const ir::Tensor& Internals::to_ir(const Tensor& tensor) {
  return tensor.state_ ? tensor.state_->elements() : no_tensor();
}

runtime::Feed Internals::to_feed(const Tensor& tensor) { return {to_ir(tensor), tensor.memory() == Memory::Device}; }

const ir::Tensor& Internals::visible_elements(const Tensor& tensor) noexcept {
  if (!tensor.state_) return no_tensor();
  if (!tensor.state_->is_put_off()) return tensor.state_->tensor;
  const std::lock_guard lock(tensor.state_->mutex);
  return tensor.state_->copy.dtype() != DType::Undefined ? tensor.state_->copy : no_tensor();
}

bool Internals::is_only_copy(const Tensor& tensor) noexcept {
  // Counting a copy of our own orders this after whatever the last other holder did, which use_count() does not.
  return std::shared_ptr(tensor.state_).use_count() == 2;
}

void Internals::reassign(Tensor& tensor, ir::Tensor contents, int outermost, const Model* device_model) {
  Tensor::State& state = *tensor.state_;
  state.shape.assign(contents.shape().begin(), contents.shape().end());
  if (state.is_put_off()) state.copy = {};
  state.tensor = std::move(contents);
  state.outermost = outermost;
  state.device_model = device_model != nullptr ? std::optional(*device_model) : std::nullopt;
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
  return guarded("", [&] { return Internals::to_public(borrowed_tensor(dtype, shape, data), memory); });
}

Result<Tensor> Tensor::clone() const {
  return guarded("", [&] {
    if (memory() != Memory::Host) ir::fail(ErrorCode::InvalidArgument, "a device tensor cannot be cloned");
    checked_shape(dtype(), shape());
    return Internals::to_public(Internals::to_ir(*this).clone());
  });
}

DType Tensor::dtype() const noexcept { return state_ ? state_->tensor.dtype() : DType::Undefined; }

const Shape& Tensor::shape() const noexcept {
  static const Shape none;
  return state_ ? state_->shape : none;
}

Memory Tensor::memory() const noexcept { return state_ ? state_->memory : Memory::Host; }

std::size_t Tensor::size() const noexcept { return state_ ? static_cast<std::size_t>(state_->tensor.size()) : 0; }

std::size_t Tensor::size_in_bytes() const noexcept { return state_ ? state_->tensor.size_in_bytes() : 0; }

void* Tensor::raw_data() noexcept { return const_cast<void*>(std::as_const(*this).raw_data()); }

const void* Tensor::raw_data() const noexcept {
  try {
    return Internals::to_ir(*this).bytes();
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace minirt
