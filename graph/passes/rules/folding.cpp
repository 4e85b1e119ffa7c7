// Computes ahead of time what depends on constants alone.
#include <algorithm>
#include <limits>
#include <utility>

#include "ir/failure.h"
#include "passes/queries.h"
#include "passes/rules/rules.h"

namespace minirt::passes {
namespace {

using Tensors = std::vector<ir::Tensor>;

/// A node that cannot be computed is left to the run, which reports it if it ever gets there.
std::optional<Tensors> evaluate(const Rewriter& graph, const Node& node, std::size_t max_bytes) {
  try {
    std::optional<Tensors> results = graph.semantics().evaluate(node, max_bytes);
    if (results) results->resize(node.outputs().size());
    return results;
  } catch (const ir::Failure& failure) {
    if (failure.error().code == ErrorCode::OutOfMemory) throw;
    return std::nullopt;
  }
}

/// An operator that only changes the shape shares the elements of its input, however many there are.
std::optional<Tensors> share_elements(const Node& node) {
  const bool only_reshapes =
      node.is("Identity") || node.is("Reshape") || node.is("Flatten") || node.is("Squeeze") || node.is("Unsqueeze");
  const ir::Tensor* source = Rewriter::constant(node.input(0));
  const ir::Shape* shape = shape_of(node.output());
  if (!only_reshapes || node.outputs().size() != 1 || source == nullptr || shape == nullptr ||
      !ir::is_concrete(*shape)) {
    return std::nullopt;
  }
  return Tensors{source->reshaped(*shape)};
}

bool is_constant_or_omitted(const Value* value) {
  return value == nullptr || Rewriter::constant(value) != nullptr || Rewriter::producer(value, "Constant") != nullptr;
}

bool is_foldable(const Rewriter& graph, const Node& node) {
  const std::vector<Value*>& inputs = node.inputs();
  if (inputs.empty() || !node.subgraphs().empty() || node.outputs().empty()) return false;
  if (!std::all_of(inputs.begin(), inputs.end(), is_constant_or_omitted)) return false;
  return graph.semantics().is_pure(node);
}

bool fold_node(Rewriter& graph, Node& node) {
  if (!is_foldable(graph, node)) return false;
  for (const Value* input : node.inputs()) {
    if (Node* constant = Rewriter::producer(input, "Constant"))
      return extract_constant_to_initializer(graph, *constant);
  }
  std::optional<Tensors> results = share_elements(node);
  const bool costs_nothing = results && graph.purpose() == Purpose::Run;
  if (!results) results = evaluate(graph, node, graph.room_for_constants(node.inputs()));
  if (!results) return false;

  std::size_t bytes = 0;
  for (std::size_t index = 0; index < results->size(); ++index) {
    if (node.output(index) == nullptr) continue;
    if ((*results)[index].dtype() == DType::Undefined) return false;
    bytes += (*results)[index].size_in_bytes();
  }
  if (!costs_nothing && !graph.reserve_constants(bytes, node.inputs())) return false;
  for (std::size_t index = 0; index < results->size(); ++index) {
    if (Value* output = node.output(index)) graph.fold(*output, std::move((*results)[index]));
  }
  return true;
}

}  // namespace

// Before: c = Constant(value)    After: an initializer c
bool extract_constant_to_initializer(Rewriter& graph, Node& constant) {
  Value* output = constant.output();
  if (output == nullptr || constant.outputs().size() != 1) return false;
  if (const ir::Tensor* tensor = Rewriter::constant(output)) {
    graph.fold(*output, *tensor);
    return true;
  }
  // A sparse tensor stays as small as it is.
  if (constant.attributes.has("sparse_value")) return false;
  std::optional<Tensors> results = evaluate(graph, constant, std::numeric_limits<std::size_t>::max());
  if (results) graph.fold(*output, std::move(results->front()));
  return results.has_value();
}

// Before: y = F(constants)    After: an initializer y
bool fold_constants(Rewriter& graph, Node& node) {
  // The DequantizeLinear of a weight is what tells a runtime, this one too, to compute in integers.
  return !node.is("DequantizeLinear") && fold_node(graph, node);
}

// Before: y = DequantizeLinear(constants)    After: an initializer y
bool fold_dequantization(Rewriter& graph, Node& dequantize) { return fold_node(graph, dequantize); }

// Before: If(true, then_branch, else_branch)    After: the nodes of then_branch
bool eliminate_if_with_const_cond(Rewriter& graph, Node& choice) {
  const ir::Tensor* condition = Rewriter::constant(choice.input(0));
  if (condition == nullptr || condition->dtype() != DType::Bool || condition->size() != 1) return false;
  const Graph* branch = choice.subgraph(condition->to_integer() != 0 ? "then_branch" : "else_branch");
  if (branch == nullptr || !branch->inputs().empty() || branch->outputs().size() != choice.outputs().size()) {
    return false;
  }
  if (!choice.is_used()) return false;
  const std::vector<Value*> results = graph.add_copy_of(*branch);
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (Value* output = choice.output(index)) graph.forward(*output, *results[index]);
  }
  return true;
}

}  // namespace minirt::passes
