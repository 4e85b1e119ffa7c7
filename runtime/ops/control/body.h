// What the operators that run a subgraph again and again have in common.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "core/subroutine.h"
#include "ops/control/sequence.h"

namespace minirt::ir {
class Graph;
}

namespace minirt::runtime {

/// The graph in a node's attribute, which must be there.
const ir::Graph& subgraph_of(const NodeSpec& spec, std::string_view attribute);

/// The outputs are all sized by the run.
class RepeatingOperator : public Operator {
 public:
  explicit RepeatingOperator(const NodeSpec& spec);

  void infer_shapes(InferContext& /*node*/) const final {}
  void arrange(LayoutContext& node) const override { keep_own_types(node); }
  /// The body may hold a random operator, or loop for ever.
  bool is_pure() const final { return false; }
  bool has_body() const final { return true; }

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
};

/// An input of the node, as the body can take it.
struct Source {
  Source() = default;
  Source(const PrepareContext& node, int input);

  /// False for an omitted one.
  explicit operator bool() const { return static_cast<bool>(operand); }
  Argument argument(const RunContext& run) const { return {type, run.bytes(operand)}; }

  ValueType type;
  Operand operand;
};

/// Collects one result from each iteration, to be joined along a new axis.
class Stack {
 public:
  void clear() { count_ = 0; }
  /// For a stack that stays empty: what its items would have been.
  void expect(const ValueType& item);
  void push(const Argument& item);
  /// Adds items of zeros until there are `count`.
  void pad_to(int64_t count);
  /// The items along axis 0.
  Argument contents() const;
  void deliver(RunContext& run, const Operand& output, int64_t axis = 0, bool reversed = false) const;

 private:
  std::byte* grow();

  ValueType item_;
  std::size_t item_bytes_ = 0;
  int64_t count_ = 0;
  ir::Block memory_;
  std::size_t capacity_ = 0;
};

/// A node's operands and its body, for its kernel. One lasts through all binds, and so do the plans of the body.
class BodyCalls {
 public:
  void bind(const RepeatingOperator& op, PrepareContext& node);

  /// Gives the body its captures. Its own arguments are the caller's to set.
  void start(const RunContext& run);
  Subroutine& body() const { return *body_; }
  Argument& argument(int index) const { return body_->arguments()[index]; }

  /// One of the node's own inputs, which is false past the last.
  Source& input(int index) { return index < op_->own_inputs() ? inputs_[index] : none_; }
  /// False for one that is omitted.
  Operand output(int index) const { return index < std::ssize(outputs_) ? outputs_[index].operand : Operand{}; }
  /// Gives an output a copy of `result`.
  void deliver(RunContext& run, int index, const Argument& result);

  /// For a loop that made no calls, with the arguments that it would have made the first with: has each of `stacks`
  /// expect the body's results from number `first` on.
  void expect_results(std::span<Stack> stacks, int first);

 private:
  struct Output {
    Operand operand;
    ValueType type;
    Container container;
  };

  const RepeatingOperator* op_ = nullptr;
  Subroutine* body_ = nullptr;
  /// Its captures too.
  std::vector<Source> inputs_;
  Source none_;
  std::vector<Output> outputs_;
  /// Of the body's results, once they have been asked for since the last bind.
  std::span<const ValueType> inferred_;
};

}  // namespace minirt::runtime
