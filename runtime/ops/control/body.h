// What the operators that run a subgraph again and again have in common.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "execute/runner.h"
#include "ops/control/sequence.h"

namespace minirt::runtime {

/// The graph in a node's attribute, which must be there.
const ir::Graph& subgraph_of(const NodeSpec& spec, std::string_view attribute);

/// The outputs are all sized by the run.
class RepeatingOperator : public BodyOperator {
 public:
  explicit RepeatingOperator(const NodeSpec& spec);

  void compile_body(const ir::Node& node, const std::vector<ir::Value*>& captures, ProgramCompiler& compiler) final;

  void infer_shapes(InferContext& /*node*/) const final {}
  void arrange(LayoutContext& node) const override { keep_own_types(node); }
  /// The body may hold a random operator, or loop for ever.
  bool is_pure() const final { return false; }

  const Program& body() const { return body_; }
  /// The node's own inputs, which its captures follow.
  int own_inputs() const { return own_inputs_; }
  int body_inputs() const { return body_inputs_; }
  int body_outputs() const { return static_cast<int>(body_types_.size()); }
  /// As inferred, or else as declared: a hint where the shape is concerned.
  const ValueType& body_output_type(int output) const { return body_types_[output]; }

 private:
  int own_inputs_;
  int body_inputs_;
  std::vector<ValueType> body_types_;
  Program body_;
};

/// An input of the node, as the body can take it.
struct Source {
  Source(const PrepareContext& node, int input) : type(node.type(input)), operand(node.input(input)) {}

  Argument argument(const RunContext& run) const { return {type, run.bytes(operand)}; }

  ValueType type;
  Operand operand;
};

/// Runs the body for one kernel, and holds its results. Those of one call stay valid through the next, as whose
/// arguments they can serve.
class BodyCalls {
 public:
  BodyCalls(const RepeatingOperator& op, const PrepareContext& node);

  /// The body's own inputs, to be set before call().
  Argument& argument(int index) { return arguments_[index]; }
  void call(const RunContext& run);
  /// For a loop that may make no calls.
  void stop_if_cancelled() const { environment_.stop_if_cancelled(); }
  Argument result(int index) const;

 private:
  struct Held {
    ValueType type;
    ReusedBlock memory;
    Container container;
  };

  Environment& environment_;
  Runner runner_;
  std::vector<Source> captures_;
  std::vector<Argument> arguments_;
  std::vector<bool> outputs_on_device_;
  std::vector<Held> results_;
  std::vector<Held> earlier_results_;
};

/// The outputs of the node, for one kernel.
class NodeOutputs {
 public:
  explicit NodeOutputs(const PrepareContext& node);

  /// False for one that is omitted.
  Operand operand(int index) const { return index < std::ssize(outputs_) ? outputs_[index].operand : Operand{}; }
  /// Gives an output a copy of `result`.
  void deliver(RunContext& run, int index, const Argument& result);

 private:
  struct Output {
    Operand operand;
    ValueType type;
    Container container;
  };

  std::vector<Output> outputs_;
};

/// Collects one result from each iteration, to be joined along a new axis.
class Stack {
 public:
  void clear() { count_ = 0; }
  void push(const Argument& item);
  /// Adds items of zeros until there are `count`.
  void pad_to(int64_t count, const ValueType& hint);
  /// The items along axis 0. `hint` stands in for their type if there are none.
  Argument contents(const ValueType& hint);
  void deliver(RunContext& run, const Operand& output, const ValueType& hint, int64_t axis = 0, bool reversed = false);

 private:
  void adopt(const ValueType& item);
  std::byte* grow();

  ValueType item_;
  std::size_t item_bytes_ = 0;
  int64_t count_ = 0;
  ir::Block memory_;
  std::size_t capacity_ = 0;
};

}  // namespace minirt::runtime
