#include "compile/node_planner.h"

#include <algorithm>

#include "compile/arrangement.h"
#include "compile/inference.h"
#include "compile/node_context.h"
#include "ir/limits.h"
#include "ir/memory.h"
#include "ir/model.h"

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
  if (type.dtype == DType::Undefined) fail(ErrorCode::InvalidModel, "the type of an output cannot be inferred");
  const std::size_t bytes = ir::size_in_bytes(type.dtype, storage_shape(type));
  if (bytes > ir::memory_limit()) {
    ir::require_memory(ir::text("its output ", ir::describe(type)), static_cast<double>(bytes));
  }
}

bool is_omitted_or_empty(const std::optional<ValueType>& output) {
  return !output || (output->kind == ValueKind::Tensor && !is_open(*output) && output->shape->contains(0));
}

/// Asking the operator could only make it build tables and loops for the lengths that are not 0, however large.
std::vector<Term> empty_results(Dataflow& flow, const Application& node) {
  std::vector<Term> terms;
  terms.reserve(node.outputs.size());
  for (const std::optional<ValueType>& output : node.outputs) {
    terms.push_back(output ? flow.add_constant(Tensor(output->dtype, *output->shape)) : Term{});
  }
  return terms;
}

}  // namespace

std::vector<Term> plan_node(Dataflow& flow, Application node) {
  for (const std::optional<ValueType>& output : node.outputs) {
    if (output) check_output(*output);
  }
  if (std::ranges::all_of(node.outputs, is_omitted_or_empty)) return empty_results(flow, node);
  std::optional<std::vector<Term>> expanded = Expander(flow, node).run();
  return expanded ? std::move(*expanded) : arrange(flow, std::move(node));
}

}  // namespace minirt::runtime
