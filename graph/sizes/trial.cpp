#include "sizes/trial.h"

#include <algorithm>
#include <utility>

#include "ir/dtype.h"
#include "ir/failure.h"

namespace minirt::sizes {
namespace {

constexpr std::size_t kMostFoldedBytes = std::size_t{1} << 20U;

/// What holds for the result of an If that may take either branch.
Fact either(const Fact& a, const Fact& b) {
  Fact fact{.type = ir::common_type(a.type, b.type), .is_fixed = false, .batch = a.batch};
  if (a.batch.origin.tensor == nullptr || b.batch.guess != nullptr) fact.batch = b.batch;
  if (a.batch.outer != b.batch.outer) fact.batch.outer = 0;
  return fact;
}

/// The result of a Shape or a Size.
ir::Tensor measure(const ir::Node& node, const ir::Shape& shape) {
  if (node.is("Size")) return ir::Tensor::from_integers(DType::Int64, {}, ir::Dims{ir::element_count(shape)});
  const ir::Positions axes = ir::slice_positions(node.attributes.get_int("start", 0),
                                                 node.attributes.get_int("end", shape.rank()), 1, shape.rank());
  return ir::Tensor::int64_list(axes.count > 0 ? shape.slice(axes.first, axes.first + axes.count) : ir::Dims{});
}

}  // namespace

std::vector<std::int64_t> NodeFacts::integers(std::size_t input) const {
  const bool is_known = input < inputs.size() && inputs[input].contents;
  if (!is_known || !ir::kIntegers.contains(inputs[input].contents->dtype())) return {};
  return inputs[input].contents->to_integers();
}

Trial::Trial(const ir::Semantics& semantics, const Patches& patches, ValueFacts inputs)
    : semantics_(semantics), patches_(patches), values_(std::move(inputs)) {}

GraphFacts Trial::run(const ir::Graph& graph, Observer observer) {
  observer_ = std::move(observer);
  visit(graph);
  return std::move(nodes_);
}

void Trial::visit(const ir::Graph& graph) {
  for (const ir::Node& node : graph.nodes()) {
    NodeFacts facts = node.subgraphs().empty() ? examine(node) : enter(node);
    if (observer_) observer_(node, facts);
    for (std::size_t i = 0; i < facts.outputs.size(); ++i) {
      if (node.output(i) != nullptr) values_[node.output(i)] = facts.outputs[i];
    }
    nodes_[&node] = std::move(facts);
  }
}

Fact Trial::fact(const ir::Value* value) const {
  if (const auto found = values_.find(value); found != values_.end()) return found->second;
  if (value == nullptr || !value->initializer) return {.is_fixed = value == nullptr};
  return {{value->initializer->dtype(), value->initializer->shape()}, value->initializer};
}

/// The inputs, and outputs that are unknown but for what they depend on.
NodeFacts Trial::start(const ir::Node& node) const {
  NodeFacts facts;
  for (const ir::Value* input : node.inputs()) facts.inputs.push_back(fact(input));
  for (const ir::Value* capture : node.captures()) facts.inputs.push_back(fact(capture));
  Fact output;
  for (const Fact& input : facts.inputs) {
    output.is_fixed = output.is_fixed && input.is_fixed;
    if (output.batch.origin.tensor == nullptr) output.batch.origin = input.batch.origin;
  }
  facts.outputs.assign(node.outputs().size(), output);
  return facts;
}

NodeFacts Trial::enter(const ir::Node& node) {
  NodeFacts facts = start(node);
  const std::optional<ir::Tensor> condition = node.is("If") ? fact(node.input(0)).contents : std::nullopt;
  const bool is_decided = condition && condition->size() == 1;
  const Fact unknown{.is_fixed = false, .batch = facts.outputs.empty() ? BatchTrace{} : facts.outputs[0].batch};
  bool is_first = true;
  for (const auto& [attribute, graph] : node.subgraphs()) {
    if (is_decided && (attribute == "then_branch") != (condition->to_double() != 0)) continue;
    for (const ir::Value* input : graph->inputs()) values_[input] = unknown;
    visit(*graph);
    for (std::size_t i = 0; node.is("If") && i < std::min(facts.outputs.size(), graph->outputs().size()); ++i) {
      const Fact result = fact(graph->outputs()[i]);
      facts.outputs[i] = is_first ? result : either(facts.outputs[i], result);
    }
    is_first = false;
  }
  return facts;
}

NodeFacts Trial::examine(const ir::Node& node) const {
  NodeFacts facts = start(node);
  try {
    if (const auto found = patches_.find(&node); found != patches_.end()) {
      for (const Patch& patch : found->second) {
        const auto [source, from, to] = patch.change;
        const Fact measured = fact(source.tensor);
        const bool is_read = to == ir::kUnknown && measured.type.shape;
        simulate(patch, is_read ? (*measured.type.shape)[source.axis] : to, facts.inputs[patch.input]);
      }
    }
    compute(node, facts);
  } catch (const ir::Failure& failure) {
    if (failure.error().code == ErrorCode::OutOfMemory) throw;
    facts.fault = failure.error().message;
  }
  return facts;
}

/// Asks about a copy of the node, whose inputs are as `facts` says.
void Trial::compute(const ir::Node& node, NodeFacts& facts) const {
  ir::Graph scratch;
  ir::Node& copy = scratch.add_node(node.op_type, node.opset, {});
  copy.name = node.name;
  copy.domain = node.domain;
  copy.attributes = node.attributes;
  bool is_constant = true;
  for (std::size_t i = 0; i < node.inputs().size(); ++i) {
    ir::Value* input = node.input(i) != nullptr ? &scratch.add_value(node.input(i)->name) : nullptr;
    copy.set_input(i, input);
    if (input == nullptr) continue;
    input->type = facts.inputs[i].type;
    input->initializer = facts.inputs[i].contents;
    is_constant = is_constant && input->initializer;
  }
  for (const ir::Value* output : node.outputs()) copy.add_output(output != nullptr ? "result" : "");

  const std::vector<ir::ValueType> types = semantics_.infer(copy);
  for (std::size_t i = 0; i < facts.outputs.size(); ++i) facts.outputs[i].type = types[i];
  if (facts.outputs.empty()) return;
  if ((node.is("Shape") || node.is("Size")) && !facts.inputs.empty() && facts.inputs[0].shape() != nullptr) {
    facts.outputs[0].contents = measure(node, *facts.inputs[0].shape());
  } else if (const ir::Attribute* value = node.attributes.find("value");
             node.is("Constant") && value != nullptr && !value->tensors.empty()) {
    facts.outputs[0].contents = value->tensors.front();
  } else if (is_constant && semantics_.is_pure(copy)) {
    const auto results = semantics_.evaluate(copy, kMostFoldedBytes).value_or(std::vector<ir::Tensor>{});
    for (std::size_t i = 0; i < std::min(results.size(), facts.outputs.size()); ++i) {
      if (results[i].dtype() == DType::Undefined) continue;
      facts.outputs[i].contents = results[i];
      facts.outputs[i].type.shape = results[i].shape();
    }
  }
}

}  // namespace minirt::sizes
