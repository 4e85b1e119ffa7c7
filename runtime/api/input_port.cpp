#include "api/input_port.h"

#include <algorithm>

#include "api/load/interface.h"

namespace minirt::runtime {
namespace {

std::optional<int64_t> length_named(const std::string& name, std::span<const InputPort> inputs) {
  for (const InputPort& input : inputs) {
    const std::vector<std::string>& names = input.info().dimension_names;
    const auto axis = std::ranges::find(names, name) - names.begin();
    if (!input.is_carried() && axis < std::min<int64_t>(std::ssize(names), input.given().tensor.rank())) {
      return input.given().tensor.shape()[axis];
    }
  }
  return std::nullopt;
}

}  // namespace

void InputPort::check(const Feed& feed) const {
  if (!feed) return;
  if (feed.sequence.has_value() != info_->is_sequence) {
    fail(ErrorCode::InvalidArgument, "input '", info_->name, "' is ", info_->is_sequence ? "a sequence" : "a tensor",
         ", but is given ", info_->is_sequence ? "a tensor" : "a sequence");
  }
  if (!feed.sequence) check_input(*info_, feed.tensor);
  if (feed.on_device && info_->is_optional) {
    fail(ErrorCode::InvalidArgument, "input '", info_->name, "' is optional, and so must be in host memory");
  }
}

void InputPort::give(Feed feed) {
  check(feed);
  // A run may hand an optional's tensor on to an output, which can outlive what the caller has lent.
  if (info_->is_optional && feed && !feed.sequence && !feed.tensor.owns_elements()) feed.tensor = feed.tensor.clone();
  given_ = std::move(feed);
  state_.reset();
}

void InputPort::set_state(const Feed& feed) {
  state_ = feed;
  stand_in = {};
}

void InputPort::describe(Argument& argument) {
  const Feed& feed = present();
  if (!info_->is_sequence && !info_->is_optional) {
    argument.type.dtype = feed.tensor.dtype();
    argument.type.shape = feed.tensor.shape();
    argument.type.kind = ValueKind::Tensor;
    argument.data = feed.tensor.bytes();
    argument.on_device = feed.on_device;
    argument.outermost = feed.outermost;
    return;
  }
  container_.clear();
  if (feed.sequence) container_ = *feed.sequence;
  if (feed && !feed.sequence) container_.push_back(feed.tensor);
  container_.present = static_cast<bool>(feed);
  write_handle(handle_.data(), container_);
  const ValueKind optional_kind = info_->is_sequence ? ValueKind::OptionalSequence : ValueKind::OptionalTensor;
  argument = {{.dtype = info_->dtype, .kind = info_->is_optional ? optional_kind : ValueKind::Sequence},
              handle_.data()};
}

Feed blank_state(const TensorInfo& input, const TensorInfo& output, std::span<const InputPort> all) {
  if (input.is_optional) return {};
  if (input.is_sequence) return {.sequence = Container()};
  const auto refuse = [&] {
    fail(ErrorCode::InvalidArgument, "input '", input.name, "' is carried, but its first shape is open: give it the ",
         "state to start from");
  };
  if (!input.shape) refuse();
  Shape shape(*input.shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != kUnknown) continue;
    const std::string& name = input.dimension_names[axis];
    const std::optional<int64_t> length = name.empty() ? std::nullopt : length_named(name, all);
    const bool grows = !name.empty() && axis < std::ssize(output.dimension_names) &&
                       !output.dimension_names[axis].empty() && output.dimension_names[axis] != name;
    if (!length && !grows) refuse();
    shape[axis] = length.value_or(0);
  }
  Tensor zeros(input.dtype, shape);
  std::fill_n(zeros.bytes(), zeros.size_in_bytes(), std::byte{0});
  return {zeros};
}

}  // namespace minirt::runtime
