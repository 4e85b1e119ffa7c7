#include "ops/control/body.h"

#include <algorithm>

#include "compile/conversion.h"
#include "ir/graph.h"

namespace minirt::runtime {

const ir::Graph& subgraph_of(const NodeSpec& spec, std::string_view attribute) {
  const ir::Graph* graph = spec.node != nullptr ? spec.node->subgraph(attribute) : nullptr;
  require(graph != nullptr, "the required attribute '", attribute, "' is missing");
  return *graph;
}

RepeatingOperator::RepeatingOperator(const NodeSpec& spec)
    : own_inputs_(static_cast<int>(spec.inputs.size())),
      body_inputs_(static_cast<int>(subgraph_of(spec, "body").inputs().size())) {
  for (const ir::Value* output : subgraph_of(spec, "body").outputs()) {
    ValueType type = output->type;
    if (output->declared && type.dtype == DType::Undefined) type = output->declared->type;
    if (output->declared && !type.shape) type.shape = output->declared->type.shape;
    body_types_.push_back(type);
  }
}

void RepeatingOperator::compile_body(const ir::Node& node, const std::vector<ir::Value*>& captures,
                                     ProgramCompiler& compiler) {
  body_ = compiler.compile(*node.subgraph("body"), captures);
}

BodyCalls::BodyCalls(const RepeatingOperator& op, const PrepareContext& node)
    : environment_(node.environment()),
      runner_(op.body(), environment_),
      arguments_(op.body().inputs.size()),
      outputs_on_device_(op.body_outputs()),
      results_(op.body_outputs()),
      earlier_results_(op.body_outputs()) {
  for (int input = op.own_inputs(); input < node.input_count(); ++input) captures_.emplace_back(node, input);
}

void BodyCalls::call(const RunContext& run) {
  stop_if_cancelled();
  std::ranges::transform(captures_, arguments_.end() - std::ssize(captures_),
                         [&](const Source& capture) { return capture.argument(run); });
  results_.swap(earlier_results_);
  runner_.run(arguments_, outputs_on_device_, [this](std::size_t output, const ValueType& type) {
    results_[output].type = type;
    const std::size_t bytes = ir::size_in_bytes(exchange_form(type).dtype, storage_shape(type));
    // Both turns get their memory now, since the next run may start on the other.
    if (earlier_results_[output].memory.data() == nullptr)
      earlier_results_[output].memory.reserve(bytes, false, environment_);
    return results_[output].memory.reserve(bytes, false, environment_);
  });
  // A container belongs to the kernel that made it, which the next call runs again.
  for (Held& result : results_) {
    if (result.type.kind == ValueKind::Tensor) continue;
    result.container = read_handle(result.memory.data());
    write_handle(result.memory.data(), result.container);
  }
}

Argument BodyCalls::result(int index) const { return {results_[index].type, results_[index].memory.data()}; }

NodeOutputs::NodeOutputs(const PrepareContext& node) {
  for (int i = 0; i < node.output_count(); ++i) {
    outputs_.push_back({node.output(i), node.has_output(i) ? node.output_type(i) : ValueType{}});
  }
}

void NodeOutputs::deliver(RunContext& run, int index, const Argument& result) {
  if (!operand(index)) return;
  auto& [output, expected, keeper] = outputs_[index];
  const bool is_tensor = result.type.kind == ValueKind::Tensor;
  if (result.type.dtype != expected.dtype || is_tensor != (expected.kind == ValueKind::Tensor)) {
    fail(ErrorCode::InvalidModel, "its body gives ", ir::describe(result.type), " for ", ir::describe(expected));
  }
  if (is_tensor) {
    run.allocate(output, *result.type.shape);
    std::copy_n(result.data, ir::size_in_bytes(output.dtype, *result.type.shape), run.bytes(output));
  } else {
    keeper = read_handle(result.data);
    write_handle(run.bytes(output), keeper);
  }
}

void Stack::adopt(const ValueType& item) {
  item_ = {item.dtype, item.shape.value_or(Shape{})};
  std::ranges::replace(*item_.shape, kUnknown, 0);
  item_bytes_ = ir::size_in_bytes(item_.dtype, *item_.shape);
}

std::byte* Stack::grow() {
  const std::size_t used = count_ * item_bytes_;
  if (!memory_ || used + item_bytes_ > capacity_) {
    const std::size_t capacity = 2 * (used + item_bytes_);
    const ir::Block larger = ir::allocate_block(capacity);
    std::copy_n(memory_.get(), used, larger.get());
    memory_ = larger;
    capacity_ = capacity;
  }
  ++count_;
  return memory_.get() + used;
}

void Stack::push(const Argument& item) {
  require(item.type.kind == ValueKind::Tensor, "a scan output must be a tensor");
  if (count_ == 0) adopt(item.type);
  if (item.type != item_) {
    fail(ErrorCode::InvalidModel, "a scan output changes from ", ir::describe(item_), " to ", ir::describe(item.type));
  }
  std::copy_n(item.data, item_bytes_, grow());
}

void Stack::pad_to(int64_t count, const ValueType& hint) {
  if (count_ == 0) adopt(hint);
  if (item_bytes_ == 0) count_ = std::max(count_, count);
  while (count_ < count) std::fill_n(grow(), item_bytes_, std::byte{0});
}

Argument Stack::contents(const ValueType& hint) {
  if (count_ == 0) adopt(hint);
  Argument all{item_, memory_.get()};
  all.type.shape->insert(0, count_);
  return all;
}

void Stack::deliver(RunContext& run, const Operand& output, const ValueType& hint, int64_t axis, bool reversed) {
  if (!output) return;
  if (count_ == 0) adopt(hint);
  require(item_.dtype == output.dtype, "its body gives ", item_.dtype, " for ", output.dtype);
  Shape shape = *item_.shape;
  const int position = ir::normalize_axis(axis, shape.rank() + 1);
  const std::size_t row_bytes = ir::size_in_bytes(item_.dtype, shape.slice(position));
  shape.insert(position, count_);
  run.allocate(output, shape);

  std::byte* to = run.bytes(output);
  for (std::size_t row = 0; row < item_bytes_; row += row_bytes) {
    for (int64_t i = 0; i < count_; ++i) {
      to = std::copy_n(memory_.get() + ((reversed ? count_ - 1 - i : i) * item_bytes_) + row, row_bytes, to);
    }
  }
}

}  // namespace minirt::runtime
