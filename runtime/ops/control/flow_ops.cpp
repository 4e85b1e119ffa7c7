// If, Loop and SequenceMap.

#include <algorithm>

#include "ir/graph.h"
#include "ops/control/body.h"

namespace minirt::runtime {
namespace {

/// Only checks the node and tells the optimizer its types: selection follows the taken branch itself.
class If final : public Operator {
 public:
  explicit If(const NodeSpec& spec) {
    const ir::Graph& then_branch = subgraph_of(spec, "then_branch");
    const ir::Graph& else_branch = subgraph_of(spec, "else_branch");
    for (const ir::Graph* branch : {&then_branch, &else_branch}) {
      require(branch->inputs().empty(), "a branch cannot have inputs");
      require(branch->outputs().size() == spec.outputs.size(), "it has ", spec.outputs.size(),
              " outputs, but a branch gives ", branch->outputs().size());
    }
    for (std::size_t i = 0; i < spec.outputs.size(); ++i) {
      types_.push_back(ir::common_type(then_branch.outputs()[i]->type, else_branch.outputs()[i]->type));
    }
  }

  void infer_types(InferContext& node) const override {
    for (int output = 0; output < node.output_count(); ++output) {
      node.set_dtype(output, types_[output].dtype, types_[output].kind);
      if (types_[output].shape) node.set_shape(output, *types_[output].shape);
    }
  }

  void infer_shapes(InferContext& /*node*/) const override {}

 private:
  std::vector<ValueType> types_;
};

template <typename T>
T single_value(const Argument& value, std::string_view role) {
  if (value.type.dtype != kDTypeOf<T> || !value.type.shape || ir::element_count(*value.type.shape) != 1) {
    fail(ErrorCode::InvalidModel, role, " must be a single ", kDTypeOf<T>, ", but is ", ir::describe(value.type));
  }
  return *reinterpret_cast<const T*>(value.data);
}

/// A single number, in as many axes as the body declares for it: converters may write a vector of one.
ValueType single_input_type(const NodeSpec& spec, std::size_t index, DType dtype) {
  const std::vector<ir::Value*>& inputs = subgraph_of(spec, "body").inputs();
  const bool has_rank = index < inputs.size() && inputs[index]->declared && inputs[index]->declared->type.shape;
  return {dtype, Shape::filled(has_rank ? inputs[index]->declared->type.shape->rank() : 0, 1)};
}

/// Inputs: the trip count, the condition, then the carried values. The body takes the iteration's number in place of
/// the trip count, and gives the condition, the carried values, then the scan outputs.
class Loop final : public RepeatingOperator {
 public:
  explicit Loop(const NodeSpec& spec)
      : RepeatingOperator(spec),
        carried_(std::max(own_inputs() - 2, 0)),
        counter_type_(single_input_type(spec, 0, DType::Int64)),
        condition_type_(single_input_type(spec, 1, DType::Bool)) {
    require(body_inputs() == 2 + carried_, "its body must take ", 2 + carried_, " inputs, but takes ", body_inputs());
    for (int i = 0; i < carried_; ++i) require(spec.has_input(2 + i), "input ", 2 + i, " is required, but omitted");
    require(body_outputs() > std::max<int64_t>(carried_, std::ssize(spec.outputs)), "its body gives too few outputs");
  }

  void infer_types(InferContext& node) const override {
    for (int output = 0; output < node.output_count(); ++output) {
      const ValueType& computed = body_output_type(1 + output);
      const ValueType& type =
          output < carried_ && computed.dtype == DType::Undefined ? node.type(2 + output) : computed;
      node.set_dtype(output, type.dtype, output < carried_ ? type.kind : ValueKind::Tensor);
    }
  }

  void prepare(PrepareContext& node) const override {
    auto& state = node.kept().reuse<State>();
    state.calls.bind(*this, node);
    state.stacks.resize(std::max(node.output_count() - carried_, 0));
    for (int i = 0; i < carried_; ++i) node.body().carry(1 + i, 2 + i);
    node.emit({"loop"}, [this, &state](RunContext& run) { iterate(run, state.calls, state.stacks); });
  }

 private:
  struct State {
    BodyCalls calls;
    std::vector<Stack> stacks;
  };

  void iterate(RunContext& run, BodyCalls& calls, std::span<Stack> stacks) const {
    const Source& trip_count = calls.input(0);
    const Source& condition = calls.input(1);
    const int64_t trips = trip_count ? single_value<int64_t>(trip_count.argument(run), "the trip count") : INT64_MAX;
    bool goes_on = !condition || single_value<bool>(condition.argument(run), "the condition");
    int64_t iteration = 0;
    calls.start(run);
    calls.argument(0) = {counter_type_, reinterpret_cast<const std::byte*>(&iteration)};
    calls.argument(1) = {condition_type_, reinterpret_cast<const std::byte*>(&goes_on)};
    for (int i = 0; i < carried_; ++i) calls.argument(2 + i) = calls.input(2 + i).argument(run);
    for (Stack& stack : stacks) stack.clear();

    Subroutine& body = calls.body();
    for (; iteration < trips && goes_on; ++iteration) {
      body.call();
      // Even without a condition input. The specification would let it go unheeded there, but a `for` with a `break`
      // is exported so.
      goes_on = single_value<bool>(body.result(0), "the body's condition");
      for (int i = 0; i < std::ssize(stacks); ++i) stacks[i].push(body.result(1 + carried_ + i));
    }

    if (iteration == 0) calls.expect_results(stacks, 1 + carried_);
    for (int i = 0; i < carried_; ++i) calls.deliver(run, i, calls.argument(2 + i));
    for (int i = 0; i < std::ssize(stacks); ++i) stacks[i].deliver(run, calls.output(carried_ + i));
  }

  int carried_;
  ValueType counter_type_;
  ValueType condition_type_;
};

/// The body takes one element of each sequence among the inputs, and the tensors among them whole.
class SequenceMap final : public RepeatingOperator {
 public:
  explicit SequenceMap(const NodeSpec& spec) : RepeatingOperator(spec) {
    require(body_inputs() == own_inputs() && body_outputs() == std::ssize(spec.outputs),
            "its body must have as many inputs and outputs as the node");
  }

  void infer_types(InferContext& node) const override {
    require(node.type(0).kind == ValueKind::Sequence, "input ", node.input_name(0), " must be a sequence");
    for (int output = 0; output < node.output_count(); ++output) {
      node.set_dtype(output, body_output_type(output).dtype, ValueKind::Sequence);
    }
  }

  void prepare(PrepareContext& node) const override {
    auto& state = node.kept().reuse<State>();
    state.calls.bind(*this, node);
    state.results.resize(body_outputs());
    node.emit({"sequence_map"}, [this, &state](RunContext& run) { map(run, state.calls, state.results); });
  }

 private:
  struct State {
    BodyCalls calls;
    std::vector<Container> results;
  };

  void map(RunContext& run, BodyCalls& calls, std::span<Container> results) const {
    const int64_t length = common_length(run, calls);
    calls.start(run);
    for (Container& result : results) result.clear();
    for (int64_t index = 0; index < length; ++index) {
      for (int i = 0; i < own_inputs(); ++i) calls.argument(i) = element(calls.input(i).argument(run), index);
      calls.body().call();
      for (int i = 0; i < std::ssize(results); ++i) {
        results[i].push_back(to_tensor(calls.body().result(i), body_output_type(i).dtype));
      }
    }
    for (int i = 0; i < std::ssize(results); ++i) {
      if (calls.output(i)) write_handle(run.bytes(calls.output(i)), results[i]);
    }
  }

  int64_t common_length(const RunContext& run, BodyCalls& calls) const {
    const int64_t length = read_handle(run.bytes(calls.input(0).operand)).size();
    for (int i = 0; i < own_inputs(); ++i) {
      require(static_cast<bool>(calls.input(i)), "input ", i, " is required, but omitted");
      if (calls.input(i).type.kind == ValueKind::Tensor) continue;
      const int64_t other = read_handle(run.bytes(calls.input(i).operand)).size();
      require(other == length, "its sequences have the lengths ", length, " and ", other);
    }
    return length;
  }

  static Argument element(const Argument& input, std::size_t index) {
    if (input.type.kind == ValueKind::Tensor) return input;
    const Tensor& tensor = read_handle(input.data).tensors()[index];
    return {{tensor.dtype(), tensor.shape()}, tensor.bytes()};
  }

  static Tensor to_tensor(const Argument& result, DType expected) {
    require(result.type.kind == ValueKind::Tensor, "its body must give tensors");
    require(result.type.dtype == expected, "its body gives ", result.type.dtype, " for ", expected);
    Tensor tensor(result.type.dtype, *result.type.shape);
    std::copy_n(result.data, tensor.size_in_bytes(), tensor.bytes());
    return tensor;
  }
};

constexpr OperatorEntry kFlowOps[] = {
    {"If", {1}, {1, 1}, {1}, {DType::Bool}, Kernels::Backend, make<If>},
    {"Loop", {1}, {0}, {1}, ir::kAllTypes, Kernels::Simd, make<Loop>, "", true},
    {"SequenceMap", {17}, {1}, {1}, ir::kAllTypes, Kernels::Simd, make<SequenceMap>, "", true},
};

}  // namespace

OperatorTable flow_ops() { return kFlowOps; }

}  // namespace minirt::runtime
