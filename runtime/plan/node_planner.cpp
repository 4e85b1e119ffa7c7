#include "plan/node_planner.h"

#include "ir/memory.h"
#include "ir/model.h"
#include "plan/arrangement.h"
#include "plan/inference.h"
#include "plan/node_context.h"

namespace minirt::runtime {
namespace {

class Expander final : public NodeContext<Expansion> {
 public:
  Expander(Dataflow& flow, Application& node) : NodeContext(flow, node), outputs_(node.outputs.size()) {}

  /// Absent if the operator has kernels of its own.
  std::optional<std::vector<Term>> run() && {
    if (!node().op.op->expand(*this)) return std::nullopt;
    for (int output = 0; output < output_count(); ++output) {
      if (!has_output(output)) continue;
      if (!outputs_[output]) fail(ErrorCode::Internal, "its expansion leaves out output ", output);
      const ValueType& inferred = output_type(output);
      const ValueType& expanded = type_of(outputs_[output]);
      if (expanded != inferred && !is_open(inferred)) {
        fail(ErrorCode::Internal, "its expansion gives ", ir::describe(expanded), " for ", ir::describe(inferred));
      }
    }
    return std::move(outputs_);
  }

  Term input(int index) const override { return has_input(index) ? term(index) : Term{}; }

  void set_output(int index, Term term) override {
    if (has_output(index)) outputs_[index] = term;
  }

  std::vector<Term> apply(std::string_view op_type, const std::vector<Term>& inputs, const Attributes& attributes,
                          int outputs) override {
    // The expansion means the built-in operators, even where a custom one has taken a standard name.
    const Registry built_in;
    NodeSpec spec{op_type, ir::kLatestOpset, attributes, {}, std::vector<bool>(outputs, true), {}, nullptr, built_in};
    for (const Term input : inputs) {
      const bool scalar = input && flow().is_constant(input) && ir::element_count(shape_of(input)) == 1;
      spec.inputs.push_back(static_cast<bool>(input));
      spec.constants.push_back(scalar ? contents_of(flow(), input) : nullptr);
    }
    const bool standard = Registry::find("", op_type, spec.opset) != nullptr;
    Application part{built_in.create(standard ? "" : kPrivateDomain, spec), node().label, inputs,
                     std::vector<std::optional<ValueType>>(outputs, ValueType{})};
    if (!infer(flow(), part).empty()) fail(ErrorCode::Internal, "its expansion steers ", op_type, " by a variable");
    return plan_node(flow(), std::move(part));
  }

  Term literal(Tensor tensor) override { return flow().add_constant(tensor); }

  const ValueType& type_of(Term term) const override {
    require(static_cast<bool>(term), "a required input is omitted");
    return flow().value(term).type;
  }

 private:
  std::vector<Term> outputs_;
};

/// Refuses an absurd size here, where the node is known, and before its kernel builds tables for it.
void check_output(const ValueType& type) {
  const std::size_t memory_limit = ir::memory_limit();
  if (type.dtype == DType::Undefined) fail(ErrorCode::InvalidModel, "the type of an output cannot be inferred");
  const std::size_t bytes = ir::size_in_bytes(type.dtype, storage_shape(type));
  if (bytes > memory_limit) {
    fail(ErrorCode::OutOfMemory, "its output ", ir::describe(type), " would need ",
         ir::describe_bytes(static_cast<double>(bytes)), ", and the memory limit is ",
         ir::describe_bytes(static_cast<double>(memory_limit)));
  }
}

}  // namespace

std::vector<Term> plan_node(Dataflow& flow, Application node) {
  for (const std::optional<ValueType>& output : node.outputs) {
    if (output) check_output(*output);
  }
  std::optional<std::vector<Term>> expanded = Expander(flow, node).run();
  return expanded ? std::move(*expanded) : arrange(flow, std::move(node));
}

}  // namespace minirt::runtime
