// Joins a normalization with its neighbours.

#include <utility>

#include "compile/lowering/rules.h"
#include "compile/program.h"
#include "ops/compound/attributes.h"
#include "ops/math/unary.h"
#include "ops/nn/fusion.h"

namespace minirt::runtime::lowering {
namespace {

constexpr std::string_view kFusedNorm = "FusedNorm";

std::vector<Value*> all_inputs(const Node& norm) {
  std::vector<Value*> inputs = norm.inputs();
  inputs.resize(kAddendInput + 1);
  return inputs;
}

/// The attributes of the FusedNorm that does what `node` does, if there is one. `node` may be null.
std::optional<Attributes> as_fused_norm(const Rewriter& graph, const Node* node) {
  if (node == nullptr || node->outputs().size() != 1) return std::nullopt;
  if (is_private(*node, kFusedNorm)) return node->attributes;
  const auto is = [&](std::string_view op_type) { return is_built_in(graph, node, op_type); };
  const bool is_rms = is("RMSNormalization") || is("SimplifiedLayerNormalization");
  const bool is_group = is("GroupNormalization") && node->opset >= 21;
  if (!is_rms && !is_group && !is("LayerNormalization") && !is("InstanceNormalization")) return std::nullopt;
  if (!is_float(node->output()) || node->output()->type.dtype != node->input(0)->type.dtype ||
      node->attributes.get_int("stash_type", 1) != 1 ||
      !is_last_axis(node->attributes.get_int("axis", -1), node->input(0))) {
    return std::nullopt;
  }
  return Attributes{{kOperationAttribute, node->op_type},
                    {kNormAttribute, is_rms ? std::string("RMSNormalization") : node->op_type},
                    {"epsilon", node->attributes.get_float("epsilon", 1e-5F)},
                    {"num_groups", is_group ? node->attributes.get_int("num_groups") : 0}};
}

/// `node` becomes the norm that computes `normalized`, with a residual and then a function after it.
bool extend_norm(Rewriter& graph, Node& node, const Value* normalized, Value* residual,
                 const kernels::Unary& function) {
  const Node* norm = Rewriter::sole_producer(normalized);
  std::optional<Attributes> attributes = as_fused_norm(graph, norm);
  if (!attributes || function.op == kernels::UnaryOp::Requant) return false;
  std::vector<Value*> inputs = all_inputs(*norm);
  if (residual != nullptr && std::exchange(inputs[kResidualInput], residual) != nullptr) return false;
  const std::string_view prefix = inputs[kResidualInput] != nullptr ? "after_residual_" : "activation_";
  if (read_unary(*attributes, prefix).op != kernels::UnaryOp::Identity) return false;
  write_unary(*attributes, function, prefix);
  attributes->set({kOperationAttribute, operation_of(*norm) + "+" + operation_of(node)});
  graph.replace(node, kFusedNorm, std::move(inputs), std::move(*attributes), kPrivateDomain);
  return true;
}

bool may_have_one_shape(const Value* a, const Value* b) {
  return is_float(a) && is_float(b) &&
         (!a->type.shape || !b->type.shape || ir::may_equal(*a->type.shape, *b->type.shape));
}

}  // namespace

// Before: s = a + b; y = LayerNormalization(s)    After: y, s = FusedNorm(a, addend = b)
// A norm of images is always replaced, since only a FusedNorm takes planes in one launch.
bool fuse_norm_addend(Rewriter& graph, Node& norm) {
  std::optional<Attributes> attributes = as_fused_norm(graph, &norm);
  if (!attributes) return false;
  std::vector<Value*> inputs = all_inputs(norm);
  if (norm.is("GroupNormalization") || norm.is("InstanceNormalization")) {
    graph.replace(norm, kFusedNorm, std::move(inputs), std::move(*attributes), kPrivateDomain);
    return true;
  }
  Value* sum = norm.input(0);
  Node* add = sum->producer();
  if (!is_built_in(graph, add, "Add") || &add->graph() != &norm.graph() ||
      !may_have_one_shape(add->input(0), add->input(1))) {
    return false;
  }
  inputs[0] = add->input(0);
  inputs[kAddendInput] = add->input(1);
  attributes->set({kOperationAttribute, "Add+" + norm.op_type});
  if (Rewriter::sole_producer(sum) != nullptr) {
    graph.replace(norm, kFusedNorm, std::move(inputs), std::move(*attributes), kPrivateDomain);
    return true;
  }
  // The node takes the Add's place, where only constants are sure to be at hand. Its outputs are stored alike.
  const auto is_fixed = [](const Value* value) { return value == nullptr || value->constant() != nullptr; };
  if (!is_fixed(inputs[1]) || !is_fixed(inputs[2]) || sum->width != norm.output()->width || sum->is_graph_output() ||
      norm.output()->is_graph_output()) {
    return false;
  }
  graph.insert_before(*add);
  Node& both = graph.add_node(kFusedNorm, std::move(inputs), std::move(*attributes), 2, kPrivateDomain);
  both.name = norm.name;
  for (Value* output : both.outputs()) output->width = sum->width;
  graph.forward(*norm.output(), *both.output(0));
  graph.forward(*sum, *both.output(1));
  return true;
}

// Before: Relu(Tanh(InstanceNormalization(x)) + r)    After: FusedNorm(x, residual = r)
bool fuse_norm_epilogue(Rewriter& graph, Node& node) {
  const bool is_fused_add =
      is_private(node, "FusedBinary") && node.attributes.get_int("binary") == static_cast<int>(kernels::BinaryOp::Add);
  if (is_fused_add || is_built_in(graph, &node, "Add")) {
    const kernels::Unary function = is_fused_add ? read_unary(node.attributes) : kernels::Unary{};
    return may_have_one_shape(node.input(0), node.input(1)) &&
           (extend_norm(graph, node, node.input(0), node.input(1), function) ||
            extend_norm(graph, node, node.input(1), node.input(0), function));
  }
  if (!as_fused_norm(graph, Rewriter::sole_producer(node.input(0)))) return false;
  const std::optional<kernels::Unary> function = unary_of(graph, &node);
  return function && extend_norm(graph, node, node.input(0), nullptr, *function);
}

// Before: Relu(InstanceNormalization(x))    After: FusedNorm(x)
// That is all that the CPU's kernel takes.
bool fuse_norm_activation(Rewriter& graph, Node& node) {
  const Node* norm = node.inputs().empty() ? nullptr : Rewriter::sole_producer(node.input(0));
  if (norm == nullptr || !(norm->is("GroupNormalization") || norm->is("InstanceNormalization"))) return false;
  const std::optional<kernels::Unary> function = unary_of(graph, &node);
  // In float16 the norm's result passes through the output's memory.
  return function && node.input(0)->width == node.output()->width &&
         extend_norm(graph, node, node.input(0), nullptr, *function);
}

}  // namespace minirt::runtime::lowering
