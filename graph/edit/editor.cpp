#include "edit/editor.h"

#include <algorithm>
#include <utility>

#include "edit/conformity.h"
#include "edit/disputed_sizes.h"
#include "edit/faults.h"
#include "edit/opsets.h"
#include "edit/references.h"
#include "edit/refusal.h"
#include "edit/types.h"
#include "ir/declarations.h"

namespace minirt::edit {
namespace {

void require_type(const ir::Value& input) {
  if (input.type.dtype == DType::Undefined && input.type.kind == ir::ValueKind::Tensor) {
    refuse("the type of input '", input.name, "' is not known; state it with its shape");
  }
}

/// No checker accepts a model with such a node anyway.
bool poses_as_standard(const ir::Node& node) { return node.domain.empty() && !is_standard_operator(node.op_type); }

}  // namespace

Editor::Editor(ir::Model model, const ir::Semantics& semantics) : semantics_(semantics) {
  restart_with(std::move(model));
}

void Editor::restart_with(ir::Model model) {
  model_ = std::move(model);
  resizer_.reset();
  was_undeclared_ = !undeclared_tensors(*model_.graph).empty();
  has_noted_faults_ = false;
  old_invalid_nodes_.clear();
  old_faults_within_calls_.clear();
  fault_in_branch_.clear();
  kept_inputs_.clear();
  for (const ir::Value* input : model_.graph->inputs()) {
    if (input->uses().empty() && !input->initializer) kept_inputs_.insert(input);
  }
}

ir::Graph& Editor::graph() {
  try {
    if (has_stale_order_) model_.graph->sort_topologically();
    has_stale_order_ = false;
    if (has_stale_types_) {
      infer_all_types(model_, semantics_);
      declare_outputs(*model_.graph);
    }
    has_stale_types_ = false;
  } catch (const ir::Failure&) {  // NOLINT(bugprone-empty-catch)
    // A cycle, which a later edit may yet break. If none does, finish() reports it.
  }
  return *model_.graph;
}

ir::Graph& Editor::graph_to_edit() {
  names_in_batch_.reset();
  ir::Graph& main = graph();
  if (!resizer_) resizer_.emplace(model_, semantics_);
  if (!is_finished_) return main;
  old_objections_.clear();
  for (const ir::Graph* scope : all_graphs(main)) {
    for (const ir::Node& node : scope->nodes()) excuse(node);
  }
  if (std::exchange(has_noted_faults_, true)) return main;
  for (const InvalidNode& invalid : invalid_as_declared(model_, semantics_, /*mend=*/false)) {
    old_invalid_nodes_.insert(invalid.node);
  }
  excuse_faults_within_calls(model_);
  return main;
}

void Editor::excuse(const ir::Node& node) {
  if (std::string objection = objection_to(node); !objection.empty()) old_objections_[&node] = std::move(objection);
}

void Editor::excuse_faults_within_calls(const ir::Model& model) {
  for (std::string& fault : faults_within_calls(model, semantics_))
    old_faults_within_calls_.push_back(std::move(fault));
}

const ir::Model& Editor::current() {
  graph();
  return model_;
}

const ir::Model& Editor::finished() {
  if (!is_finished_) finish();
  return model_;
}

ir::Model Editor::for_file() {
  ir::Model copy = finished().clone();
  if (!fault_in_branch_.empty()) ir::fail(ErrorCode::InvalidModel, fault_in_branch_);
  const std::vector<std::string> undeclared = undeclared_tensors(*copy.graph);
  if (!undeclared.empty() && !was_undeclared_ && std::ranges::none_of(copy.graph->nodes(), poses_as_standard)) {
    refuse("ONNX wants the type and the rank of '", undeclared.front(),
           "', which cannot be inferred; declare its shape, ", "as in ", undeclared.front(), "=?,?:float32");
  }
  require_one_opset(copy);
  open_disputed_sizes(*copy.graph);
  return copy;
}

void Editor::finish() {
  ir::Graph& main = *model_.graph;
  main.sort_topologically();
  main.remove_unused();
  follow_new_sizes();
  main.remove_unused();
  drop_unused_inputs();
  for (const ir::Value* input : main.inputs()) require_type(*input);
  const std::vector<InvalidNode> invalid_nodes = infer_all_types(model_, semantics_);
  const std::vector<InvalidNode> doubtful_nodes =
      is_finished_ ? std::vector<InvalidNode>{} : invalid_as_declared(model_, semantics_, /*mend=*/true);
  if (!is_finished_) check_conformity();
  for (const auto& [node, error] : invalid_nodes) {
    if (&node->graph() == &main || edited_graphs_.contains(&node->graph())) {
      ir::fail(error.code, node->describe(), ": ", error.message);
    }
  }
  if (!is_finished_) {
    check_new_faults(doubtful_nodes);
    check_with_defaults(model_, semantics_);
  }
  if (has_new_symbols_) name_output_dimensions(model_, semantics_);
  edited_graphs_.clear();
  is_finished_ = true;
  has_stale_order_ = false;
  has_stale_types_ = false;
  has_new_symbols_ = false;
}

void Editor::follow_new_sizes() {
  const std::vector<ir::Node*> patched = is_resized() ? resizer_->follow(former_shapes_) : std::vector<ir::Node*>{};
  resizer_.reset();
  // The next Resizer infers them anew, so they must not be listed as they are if the rest of finish() fails.
  has_stale_types_ = true;
  former_shapes_.clear();
  for (ir::Value* value : values_from({patched.begin(), patched.end()})) forget_sizes(*value);
}

bool Editor::is_resized() const {
  return std::ranges::any_of(former_shapes_, [](const auto& entry) {
    return sizes::changes_fixed_size(entry.second, *entry.first->type.shape);
  });
}

void Editor::check_conformity() const {
  for (const ir::Graph* scope : all_graphs(*model_.graph)) {
    for (const ir::Node& node : scope->nodes()) {
      const std::string objection = objection_to(node);
      const auto old = old_objections_.find(&node);
      if (objection.empty() || (old != old_objections_.end() && old->second == objection)) continue;
      ir::fail(ErrorCode::InvalidModel, node.describe(), ": at opset ", node.opset, ", ", objection);
    }
  }
}

void Editor::check_new_faults(const std::vector<InvalidNode>& invalid_nodes) {
  fault_in_branch_.clear();
  for (const auto& [node, error] : invalid_nodes) {
    if (old_invalid_nodes_.contains(node)) continue;
    if (node->graph().owner() == nullptr) ir::fail(error.code, node->describe(), ": ", error.message);
    // New sizes leave a Reshape as it is in a branch that is never taken, and ONNX's inference lets it be.
    if (fault_in_branch_.empty() && !node->is("Reshape"))
      fault_in_branch_ = ir::text(node->describe(), ": ", error.message);
  }
  for (const std::string& fault : faults_within_calls(model_, semantics_)) {
    if (std::ranges::count(old_faults_within_calls_, fault) > 0) continue;
    ir::fail(ErrorCode::InvalidModel, "within a function of the model: ", fault);
  }
}

void Editor::drop_unused_inputs() {
  std::vector<ir::Value*> kept;
  std::vector<ir::Value*> dropped;
  for (ir::Value* input : model_.graph->inputs()) {
    (input->uses().empty() && !kept_inputs_.contains(input) ? dropped : kept).push_back(input);
  }
  model_.graph->set_inputs(std::move(kept));
  for (ir::Value* input : dropped) model_.graph->remove(*input);
}

std::vector<ir::Value*> Editor::find_distinct(ir::Graph& scope, const Names& tensors) {
  std::vector<ir::Value*> values;
  for (const std::string& name : tensors) {
    values.push_back(&find_visible_tensor(scope, name));
    if (std::count(values.begin(), values.end(), values.back()) > 1) refuse("tensor '", name, "' is listed twice");
  }
  return values;
}

void Editor::require_new_tensor_name(const std::string& name) {
  if (name.empty()) refuse("a tensor needs a name");
  if (has_tensor(*model_.graph, name)) refuse("there already is a tensor '", name, "'");
}

std::string Editor::unused_name(const std::string& wish) {
  return names_in_batch_ ? names_in_batch_->take(wish) : UnusedNames(*model_.graph, wish).take(wish);
}

void Editor::hand_over_name(ir::Value& value, ir::Value& successor) {
  successor.name = std::exchange(value.name, unused_name(value.name + "_before"));
  successor.declared = known_type(value);
}

void Editor::note_change(const ir::Node& node) {
  note_edit(node.graph());
  old_objections_.erase(&node);
  old_invalid_nodes_.erase(&node);
  resizer_->exempt(node);
  std::vector<ir::ValueType> types = likely_output_types(node, semantics_);
  for (std::size_t i = 0; i < types.size(); ++i) {
    ir::Value* output = node.output(i);
    if (output == nullptr) continue;
    if (types[i].dtype == DType::Undefined) types[i] = type_by_schema(node, i);
    if (types[i].dtype == DType::Undefined) continue;
    const ir::ValueType old = type_of(*output);
    if (old.dtype != DType::Undefined && may_be_same(old, types[i])) continue;
    output->declared = ir::best_known_type(output->declared, types[i]);
    output->type = {};
    note_type_change(*output, old);
    has_stale_types_ = true;
  }
}

void Editor::note_type_change(const ir::Value& value, const ir::ValueType& old) {
  if (may_be_same(type_of(value), old)) return;
  forget_shapes_after(value);
  has_stale_types_ = true;
}

void Editor::note_edit(const ir::Graph& edited) {
  is_finished_ = false;
  edited_graphs_.insert(&edited);
}

}  // namespace minirt::edit
