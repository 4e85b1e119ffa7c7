#include "api/output_port.h"

#include <algorithm>
#include <functional>

#include "api/internals.h"
#include "execute/result_memory.h"

namespace minirt::runtime {
namespace {

bool holds_address(const Tensor& tensor, const std::byte* address) {
  return tensor.owns_elements() && !std::less<>()(address, tensor.bytes()) &&
         std::less<>()(address, tensor.bytes() + tensor.size_in_bytes());
}

}  // namespace

bool OutputPort::Turn::is_free() const {
  const bool is_shown = shown.dtype() != DType::Undefined;
  if (is_shown && !Internals::is_only_copy(shown)) return false;
  // Counting a copy of our own orders this after whatever the last other holder did, which use_count() does not.
  return ir::Block(memory.block()).use_count() <= (is_shown ? 3 : 2);
}

std::byte* OutputPort::take(const Delivery& delivery, const Argument* state, const std::string& name,
                            const Environment& environment) {
  delivery_ = &delivery;
  const ValueType& type = *delivery.type;
  if (bound_.dtype() != DType::Undefined) {
    const Tensor& bound = Internals::to_ir(bound_);
    if (bound.dtype() == type.dtype && bound.shape() == type.shape) return static_cast<std::byte*>(bound_.raw_data());
    fail(ErrorCode::InvalidArgument, "output '", name, "' is ", ir::describe(type), ", but the tensor bound to it is ",
         bound.dtype(), bound.shape());
  }
  // A state that is shorter than the last result is an earlier one, and the caller may hold what has followed it.
  if (state != nullptr && can_extend(delivery, *state, turns_[0].memory, environment) &&
      std::ranges::equal(*state->type.shape, turns_[0].shown.shape())) {
    // What a state has outgrown is of no more use.
    if (delivery.grows) turns_[1] = {};
    return turns_[0].memory.data();
  }
  if (!turns_[0].is_free()) std::swap(turns_[0], turns_[1]);
  Turn& turn = turns_[0];
  if (!turn.is_free()) turn = {};
  if (turn.shown.dtype() != DType::Undefined) Internals::reassign(turn.shown, {});
  return reserve_for(delivery, turn.memory, environment);
}

minirt::Tensor OutputPort::finish(const Model& model) {
  const ValueType& type = *delivery_->type;
  if (bound_.dtype() != DType::Undefined) {
    result_.tensor = Internals::to_ir(bound_);
    return bound_;
  }
  Turn& turn = turns_[0];
  if (type.kind != ValueKind::Tensor) {
    const Container& container = read_handle(turn.memory.data());
    if (!container.present) return {};
    if (type.kind == ValueKind::OptionalTensor) return Internals::to_public(result_.tensor = container.tensors()[0]);
    result_.sequence = container;
    return {};
  }
  result_.tensor = Tensor(type.dtype, *type.shape, turn.memory.block());
  result_.on_device = delivery_->on_device;
  result_.outermost = delivery_->outermost;
  if (!Internals::is_only_copy(turn.shown)) turn.shown = Internals::to_public({});
  Internals::reassign(turn.shown, result_.tensor, result_.outermost, result_.on_device ? &model : nullptr);
  return turn.shown;
}

void OutputPort::forget_result() { result_ = {}; }

ir::Block OutputPort::owner_of(const std::byte* address) const {
  for (const Turn& turn : turns_) {
    const Tensor& shown = Internals::visible_elements(turn.shown);
    if (holds_address(shown, address)) return shown.block();
  }
  if (holds_address(result_.tensor, address)) return result_.tensor.block();
  for (const Tensor& tensor : result_.sequence ? result_.sequence->tensors() : std::span<const Tensor>()) {
    if (holds_address(tensor, address)) return tensor.block();
  }
  return nullptr;
}

void OutputPort::release() { turns_ = {}; }

}  // namespace minirt::runtime
