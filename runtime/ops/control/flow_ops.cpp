// If, Loop and SequenceMap.

#include <algorithm>

#include "ir/graph.h"
#include "ops/control/body.h"

namespace minirt::runtime {
namespace {

/// Only checks the node and tells the optimizer its types: the planner follows the taken branch itself.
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

template <typename T>
Argument scalar_argument(const T& value) {
  return {{kDTypeOf<T>, Shape{}}, reinterpret_cast<const std::byte*>(&value)};
}

/// Inputs: the trip count, the condition, then the carried values. The body takes the iteration's number in place of
/// the trip count, and gives the condition, the carried values, then the scan outputs.
class Loop final : public RepeatingOperator {
 public:
  explicit Loop(const NodeSpec& spec) : RepeatingOperator(spec), carried_(std::max(own_inputs() - 2, 0)) {
    require(body_inputs() == 2 + carried_, "its body must take ", 2 + carried_, " inputs, but takes ", body_inputs());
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
    node.emit({"loop"}, [state = std::make_shared<State>(*this, node)](RunContext& run) { state->run(run); });
  }

 private:
  class State {
   public:
    State(const Loop& loop, const PrepareContext& node)
        : loop_(loop), calls_(loop, node), outputs_(node), stacks_(std::max(node.output_count() - loop.carried_, 0)) {
      if (loop.own_inputs() > 0 && node.has_input(0)) trip_count_.emplace(node, 0);
      if (loop.own_inputs() > 1 && node.has_input(1)) condition_.emplace(node, 1);
      for (int i = 0; i < loop.carried_; ++i) initial_.emplace_back(node, 2 + i);
    }

    void run(RunContext& run) {
      const int carried = loop_.carried_;
      const int64_t trips =
          trip_count_ ? single_value<int64_t>(trip_count_->argument(run), "the trip count") : INT64_MAX;
      bool goes_on = !condition_ || single_value<bool>(condition_->argument(run), "the condition");
      for (int i = 0; i < carried; ++i) calls_.argument(2 + i) = initial_[i].argument(run);
      for (Stack& stack : stacks_) stack.clear();

      for (int64_t iteration = 0; iteration < trips && goes_on; ++iteration) {
        calls_.argument(0) = scalar_argument(iteration);
        calls_.argument(1) = scalar_argument(goes_on);
        calls_.call(run);
        // The specification ignores the body's condition in a loop that has a trip count alone.
        if (condition_ || !trip_count_) goes_on = single_value<bool>(calls_.result(0), "the body's condition");
        for (int i = 0; i < carried; ++i) calls_.argument(2 + i) = calls_.result(1 + i);
        for (int i = 0; i < std::ssize(stacks_); ++i) stacks_[i].push(calls_.result(1 + carried + i));
      }

      for (int i = 0; i < carried; ++i) outputs_.deliver(run, i, calls_.argument(2 + i));
      for (int i = 0; i < std::ssize(stacks_); ++i) {
        stacks_[i].deliver(run, outputs_.operand(carried + i), loop_.body_output_type(1 + carried + i));
      }
    }

   private:
    const Loop& loop_;
    BodyCalls calls_;
    NodeOutputs outputs_;
    std::optional<Source> trip_count_;
    std::optional<Source> condition_;
    std::vector<Source> initial_;
    std::vector<Stack> stacks_;
  };

  int carried_;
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
    node.emit({"sequence_map"}, [state = std::make_shared<State>(*this, node)](RunContext& run) { state->run(run); });
  }

 private:
  class State {
   public:
    State(const SequenceMap& map, const PrepareContext& node)
        : map_(map), calls_(map, node), outputs_(node), results_(map.body_outputs()) {
      for (int input = 0; input < map.own_inputs(); ++input) inputs_.emplace_back(node, input);
    }

    void run(RunContext& run) {
      const std::size_t length = common_length(run);
      for (Container& result : results_) result.tensors.clear();
      for (std::size_t index = 0; index < length; ++index) {
        for (int i = 0; i < std::ssize(inputs_); ++i) calls_.argument(i) = element(inputs_[i].argument(run), index);
        calls_.call(run);
        for (int i = 0; i < std::ssize(results_); ++i) {
          results_[i].tensors.push_back(to_tensor(calls_.result(i), map_.body_output_type(i).dtype));
        }
      }
      for (int i = 0; i < std::ssize(results_); ++i) {
        if (outputs_.operand(i)) write_handle(run.bytes(outputs_.operand(i)), results_[i]);
      }
    }

   private:
    std::size_t common_length(const RunContext& run) const {
      const std::size_t length = read_handle(run.bytes(inputs_[0].operand)).tensors.size();
      for (const Source& input : inputs_) {
        if (input.type.kind == ValueKind::Tensor) continue;
        const std::size_t other = read_handle(run.bytes(input.operand)).tensors.size();
        require(other == length, "its sequences have the lengths ", length, " and ", other);
      }
      return length;
    }

    const SequenceMap& map_;
    BodyCalls calls_;
    NodeOutputs outputs_;
    std::vector<Source> inputs_;
    std::vector<Container> results_;
  };

  static Argument element(const Argument& input, std::size_t index) {
    if (input.type.kind == ValueKind::Tensor) return input;
    const Tensor& tensor = read_handle(input.data).tensors[index];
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
