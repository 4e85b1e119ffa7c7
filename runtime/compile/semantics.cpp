#include "compile/semantics.h"

#include <algorithm>

#include "backends/cpu_backend.h"
#include "compile/contents.h"
#include "compile/inference.h"
#include "compile/node_selection.h"
#include "ir/graph.h"

namespace minirt::runtime {
namespace {

Application& apply(const ir::Node& node, Dataflow& flow) {
  Application& application = flow.add_application(flow.environment().registry.create(node), nullptr, 0, 0);
  for (const ir::Value* input : node.inputs()) {
    Term term;
    if (input != nullptr) {
      term = input->constant() != nullptr ? flow.add_constant(*input->constant()) : flow.add_value(input->type);
      flow.value(term).name = input->name;
    }
    application.inputs.push_back(term);
  }
  for (const ir::Value* output : node.outputs()) {
    application.outputs.push_back(output != nullptr ? std::optional(ValueType{}) : std::nullopt);
  }
  return application;
}

std::optional<std::vector<Tensor>> compute(Dataflow& flow, Application& application) {
  if (!application.op.op->is_pure() || infer(flow, application) != 0) return std::nullopt;
  std::vector<Tensor> results;
  std::size_t bytes = 0;
  select_node(flow, application);
  for (const Term term : application.results) {
    if (!term) {
      results.emplace_back();
      continue;
    }
    const ValueType& type = flow.value(term).type;
    if (type.kind != ValueKind::Tensor || is_open(type)) return std::nullopt;
    const std::size_t size = ir::size_in_bytes(type.dtype, *type.shape);
    bytes += size;
    if (bytes > flow.fold_limit() || (size > 0 && !flow.is_known(term))) return std::nullopt;
    results.push_back(size > 0 ? contents_of(flow, term) : Tensor(type.dtype, *type.shape));
  }
  return results;
}

}  // namespace

struct RegistrySemantics::State {
  State(Registry operators, std::string_view isa) : registry(std::move(operators)), cpu(make_cpu_backend(isa)) {}

  Registry registry;
  std::unique_ptr<Backend> cpu;
  ThreadPool threads{1};
  WeightStore weights;
  Environment environment{registry, *cpu, threads, weights};
};

RegistrySemantics::RegistrySemantics() : RegistrySemantics(Registry()) {}

RegistrySemantics::RegistrySemantics(Registry registry, std::string_view isa)
    : state_(std::make_unique<State>(std::move(registry), isa)) {}

RegistrySemantics::~RegistrySemantics() = default;

const Registry& RegistrySemantics::registry() const { return state_->registry; }

std::vector<ValueType> RegistrySemantics::infer(const ir::Node& node) const {
  std::vector<ValueType> types(node.outputs().size());
  if (!state_->registry.has(node.domain, node.op_type, node.opset)) return types;
  try {
    Dataflow flow(state_->environment);
    Application& application = apply(node, flow);
    runtime::infer(flow, application);
    for (std::size_t i = 0; i < types.size(); ++i) types[i] = application.outputs[i].value_or(ValueType{});
  } catch (const ir::Failure& failure) {
    // What cannot run here can still be carried along. The loader refuses it.
    if (failure.error().code != ErrorCode::Unsupported) throw;
  }
  return types;
}

bool RegistrySemantics::is_pure(const ir::Node& node) const {
  if (Registry::find(node.domain, node.op_type, node.opset) == nullptr) return false;
  try {
    const CreatedOperator created = state_->registry.create(node);
    return created.entry != nullptr && created.op->is_pure();
  } catch (const ir::Failure&) {
    return false;
  }
}

std::optional<std::vector<Tensor>> RegistrySemantics::evaluate(const ir::Node& node, std::size_t max_bytes) const {
  if (!node.subgraphs().empty()) return std::nullopt;
  try {
    Dataflow flow(state_->environment, max_bytes);
    return compute(flow, apply(node, flow));
  } catch (const ir::Failure&) {
    return std::nullopt;  // The node may lie in a branch that never runs. If it does run, it fails then.
  }
}

}  // namespace minirt::runtime
