// Shows a custom operator concrete shapes only, and dense tensors of the model's own types.
#include "api/libraries/custom_operator.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "api/libraries/attribute_table.h"
#include "api/libraries/plugin_call.h"
#include "ir/graph.h"
#include "ops/registry.h"
#include "ops/tensor/common.h"

namespace minirt::runtime {
namespace {

/// A step that comes after create(). At first the operands have only their types.
class NodeCall : public PluginCall {
 public:
  NodeCall(int node_opset, const TypeContext& node) : PluginCall(node_opset, node.input_count(), node.output_count()) {
    for (int i = 0; i < node.input_count(); ++i) {
      if (node.has_input(i)) show_input(i, node.dtype(i));
    }
    for (int i = 0; i < node.output_count(); ++i) {
      if (node.has_output(i)) show_output(i, node.output_type(i).dtype);
    }
  }

  /// Adds the inputs' shapes, and the elements of those in the mask. False if any of that is not known yet.
  bool show_inputs(TypeContext& node, std::uint64_t value_inputs) {
    bool known = true;
    for (int i = 0; i < node.input_count(); ++i) {
      if (!node.has_input(i)) continue;
      const bool steers = i < 64 && ((value_inputs >> i) & 1U) != 0;
      const Tensor* value = steers ? node.value(i) : nullptr;
      known = known && ir::is_concrete(node.shape(i)) && steers == (value != nullptr);
      show_input(i, node.dtype(i), &node.shape(i));
      if (value != nullptr) show_value(i, *value);
    }
    return known;
  }
};

class TypeCall final : public NodeCall {
 public:
  TypeCall(int node_opset, InferContext& node) : NodeCall(node_opset, node), node_(node) {}

 private:
  void set_type(int index, DType dtype) override { node_.set_dtype(index, dtype); }

  InferContext& node_;
};

class ShapeCall final : public NodeCall {
 public:
  ShapeCall(int node_opset, InferContext& node) : NodeCall(node_opset, node), node_(node) {}

 private:
  void set_shape(int index, const Shape& shape) override {
    node_.set_shape(index, shape);
    show_output(index, node_.output_type(index).dtype, &shape);
  }

  InferContext& node_;
};

/// Serves the prepare step, and then every run of that plan.
class KernelCall final : public NodeCall {
 public:
  KernelCall(int node_opset, PrepareContext& node, std::uint64_t value_inputs, bool on_device)
      : NodeCall(node_opset, node), planning_(&node), on_device_(on_device) {
    thread_count = node.thread_count();
    show_inputs(node, value_inputs);
    for (int i = 0; i < node.input_count(); ++i) input_operands_.push_back(node.input(i));
    for (int i = 0; i < node.output_count(); ++i) {
      output_operands_.push_back(node.output(i));
      planned_shapes_.push_back(node.has_output(i) ? node.output_shape(i) : Shape());
      if (node.has_output(i)) show_output(i, node.output_type(i).dtype, &planned_shapes_.back());
    }
  }

  void end_planning() { planning_ = nullptr; }

  void run(RunContext& context, minirt_step step, const void* state) {
    run_ = &context;
    scratch = context.bytes(scratch_);
    stream = on_device_ ? context.stream() : nullptr;
    for (std::size_t i = 0; i < input_count; ++i) {
      if (input_operands_[i]) locate(input(i), input_operands_[i]);
    }
    for (std::size_t i = 0; i < output_count; ++i) {
      if (output_operands_[i]) show_planned(i, planned_shapes_[i]);
    }
    invoke([&] { return step(state, this); });
    for (std::size_t i = 0; i < output_count; ++i) {
      if (output_operands_[i] && !ir::is_concrete(shown_shape(i))) {
        fail(ErrorCode::Plugin, "the operator left the shape ", planned_shapes_[i], " of output ", i,
             " open, and did not allocate it in the run");
      }
    }
  }

 private:
  Shape shown_shape(std::size_t index) { return Shape(std::span(output(index).shape, output(index).rank)); }

  void locate(minirt_tensor& tensor, const Operand& operand) const {
    tensor.data = run_->bytes(operand);
    tensor.memory = on_device_ ? MINIRT_MEMORY_DEVICE : MINIRT_MEMORY_HOST;
  }

  void show_planned(std::size_t index, const Shape& shape) {
    minirt_tensor& tensor = show_output(index, output_operands_[index].dtype, &shape);
    if (ir::is_concrete(shape)) locate(tensor, output_operands_[index]);
  }

  void request_scratch(std::size_t bytes) override {
    if (planning_ == nullptr) PluginCall::request_scratch(bytes);
    if (bytes > std::numeric_limits<int64_t>::max()) fail(ErrorCode::Plugin, "its scratch memory has a negative size");
    scratch_ = bytes == 0 ? Operand() : planning_->temporary(DType::UInt8, {static_cast<int64_t>(bytes)});
  }

  void allocate(int index, const Shape& shape) override {
    if (run_ == nullptr) PluginCall::allocate(index, shape);
    const Shape promised = shown_shape(index);
    if (!ir::may_equal(shape, promised)) {
      fail(ErrorCode::Plugin, "the operator gave output ", index, " the shape ", shape, " in the run, but ", promised,
           " before");
    }
    if (!ir::is_concrete(promised)) run_->allocate(output_operands_[index], shape);
    show_planned(index, shape);
  }

  ThreadPool& threads() override { return run_ != nullptr ? run_->threads() : PluginCall::threads(); }

  PrepareContext* planning_;
  RunContext* run_ = nullptr;
  bool on_device_;
  std::vector<Operand> input_operands_;
  std::vector<Operand> output_operands_;
  std::vector<Shape> planned_shapes_;
  Operand scratch_;
};

/// A Constant node counts as an initializer does, since an operator is also created before the optimizer has run.
std::optional<Tensor> fixed_value(const NodeSpec& spec, std::size_t input) {
  if (spec.constant(input) != nullptr) return *spec.constant(input);
  const ir::Node* producer =
      spec.node != nullptr && spec.has_input(input) ? spec.node->input(input)->producer() : nullptr;
  if (producer == nullptr || !producer->is("Constant")) return std::nullopt;
  return constant_value(producer->attributes);
}

class CustomOperator final : public Operator {
 public:
  CustomOperator(std::shared_ptr<const minirt_operator> table, const NodeSpec& spec)
      : table_(std::move(table)), opset_(spec.opset), state_(table_->user_data) {
    check_operands(spec, limits(table_->min_inputs, table_->max_inputs),
                   limits(table_->min_outputs, table_->max_outputs));
    for (int output = 0; output < table_->min_outputs; ++output) {
      require(spec.has_output(output), "output ", output, " is required, but omitted");
    }
    if (table_->create != nullptr) create(spec);
  }

  void infer_types(InferContext& node) const override {
    if (node.has_input(0)) Operator::infer_types(node);
    TypeCall call(opset_, node);
    invoke(table_->infer_types, call);
    for (int i = 0; i < node.output_count(); ++i) {
      if (node.has_output(i) && node.output_type(i).dtype == DType::Undefined) {
        fail(ErrorCode::Plugin, "the operator set no type for output ", i);
      }
    }
  }

  void infer_shapes(InferContext& node) const override {
    ShapeCall call(opset_, node);
    const bool inputs_known = call.show_inputs(node, table_->value_inputs);
    if (table_->infer_shapes == nullptr) {
      for (int i = 0; i < node.output_count(); ++i) node.set_shape(i, node.shape(0));
    } else if (inputs_known) {
      invoke(table_->infer_shapes, call);
      for (int i = 0; i < node.output_count(); ++i) {
        if (call.output(i).rank == MINIRT_RANK_UNKNOWN)
          fail(ErrorCode::Plugin, "the operator set no shape for output ", i);
      }
    }
  }

  void arrange(LayoutContext& node) const override {
    if (suits_device(node) && node.has_device()) node.run_on_backend();
    for (int i = 0; i < node.input_count(); ++i) {
      if (node.has_input(i)) node.read_as(i, node.dtype(i));
    }
    for (int i = 0; i < node.output_count(); ++i) {
      if (node.has_output(i)) node.write_as(i, node.output_type(i).dtype);
    }
  }

  void prepare(PrepareContext& node) const override {
    const bool on_device = node.is_on_device();
    const auto call = std::make_shared<KernelCall>(opset_, node, table_->value_inputs, on_device);
    invoke(table_->prepare, *call);
    call->end_planning();
    const minirt_step step = on_device ? table_->run_cuda : table_->run;
    node.emit({on_device ? "custom_cuda" : "custom"},
              [call, step, state = state_](RunContext& run) { call->run(run, step, state); });
  }

  bool is_pure() const override { return false; }

 private:
  void create(const NodeSpec& spec) {
    PluginCall call(opset_, spec.inputs.size(), spec.outputs.size());
    for (std::size_t i = 0; i < spec.inputs.size(); ++i) {
      if (spec.has_input(i)) call.show_input(i, DType::Undefined);
      if (const std::optional<Tensor> value = fixed_value(spec, i)) call.show_value(i, *value);
    }
    for (std::size_t i = 0; i < spec.outputs.size(); ++i) {
      if (spec.has_output(i)) call.show_output(i, DType::Undefined);
    }
    const AttributeTable attributes(spec.attributes);
    call.attribute_count = attributes.rows().size();
    call.attributes = attributes.rows().data();
    const bool is_plugin_node = spec.node != nullptr && spec.node->is("Plugin");
    const std::string info = is_plugin_node ? spec.node->attributes.get_string("info", "") : "";
    call.info = {info.c_str(), info.size()};

    state_ = nullptr;
    call.invoke([&] {
      const int status = table_->create(table_->user_data, &call, &state_);
      if (status == 0 && table_->destroy != nullptr) owned_state_ = {state_, table_->destroy};
      return status;
    });
  }

  void invoke(minirt_step step, PluginCall& call) const {
    if (step != nullptr) call.invoke([&] { return step(state_, &call); });
  }

  bool suits_device(const TypeContext& node) const {
    for (int i = 0; i < node.output_count(); ++i) {
      if (node.has_output(i) && !ir::is_concrete(node.output_shape(i))) return false;
    }
    return table_->run_cuda != nullptr;
  }

  /// Declared first, so that the library is closed after the state is destroyed.
  std::shared_ptr<const minirt_operator> table_;
  int opset_;
  void* state_;
  std::unique_ptr<void, void (*)(void*)> owned_state_{nullptr, nullptr};
};

}  // namespace

std::unique_ptr<Operator> make_custom_operator(std::shared_ptr<const minirt_operator> table, const NodeSpec& spec) {
  return std::make_unique<CustomOperator>(std::move(table), spec);
}

}  // namespace minirt::runtime
