#include "edit/editor.h"

#include <algorithm>
#include <utility>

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

}  // namespace

Editor::Editor(ir::Model model, const ir::Semantics& semantics) : semantics_(semantics) {
  restart_with(std::move(model));
}

void Editor::restart_with(ir::Model model) {
  model_ = std::move(model);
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

const ir::Model& Editor::current() {
  graph();
  return model_;
}

const ir::Model& Editor::finished() {
  if (!is_finished_) finish();
  return model_;
}

void Editor::finish() {
  ir::Graph& main = *model_.graph;
  main.sort_topologically();
  main.remove_unused();
  drop_unused_inputs();
  for (const ir::Value* input : main.inputs()) require_type(*input);
  for (const auto& [node, error] : infer_all_types(model_, semantics_)) {
    if (&node->graph() == &main || edited_graphs_.contains(&node->graph())) {
      ir::fail(error.code, node->describe(), ": ", error.message);
    }
  }
  if (has_new_symbols_) name_output_dimensions(model_, semantics_);
  edited_graphs_.clear();
  is_finished_ = true;
  has_stale_order_ = false;
  has_stale_types_ = false;
  has_new_symbols_ = false;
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

void Editor::hand_over_name(ir::Value& value, ir::Value& successor) {
  successor.name = std::exchange(value.name, unused_name(*model_.graph, value.name + "_before"));
  successor.declared = known_type(value);
}

void Editor::note_change(const ir::Node& node) {
  note_edit(node.graph());
  const std::vector<ir::ValueType> types = likely_output_types(node, semantics_);
  for (std::size_t i = 0; i < types.size(); ++i) {
    ir::Value* output = node.output(i);
    if (output == nullptr || types[i].dtype == DType::Undefined) continue;
    const ir::ValueType old = known_type(*output).type;
    if (old.dtype != DType::Undefined && may_be_same(old, types[i])) continue;
    output->declared = ir::best_known_type(output->declared, types[i]);
    output->type = {};
    note_type_change(*output, old);
    has_stale_types_ = true;
  }
}

void Editor::note_type_change(const ir::Value& value, const ir::ValueType& old) {
  if (may_be_same(known_type(value).type, old)) return;
  forget_shapes_after(value);
  has_stale_types_ = true;
}

void Editor::note_edit(const ir::Graph& edited) {
  is_finished_ = false;
  edited_graphs_.insert(&edited);
}

}  // namespace minirt::edit
