// The edits that add, change and remove nodes.
#include <algorithm>
#include <utility>

#include "edit/conformity.h"
#include "edit/editor.h"
#include "edit/references.h"
#include "edit/refusal.h"
#include "edit/region.h"
#include "edit/signature.h"
#include "edit/types.h"
#include "ir/declarations.h"

namespace minirt::edit {
namespace {

bool contains(const std::vector<ir::Value*>& values, const ir::Value* value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

/// The node after the last that computes one of `inputs`, or null for the end.
const ir::Node* place_after(const std::vector<ResolvedOperand>& inputs, const ir::Graph& graph) {
  const ir::Node* place = nullptr;
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); place = &*node++) {
    for (const ResolvedOperand& input : inputs) {
      if (input.value != nullptr && input.value->producer() == &*node) return place;
    }
  }
  return place;
}

/// Such an operand may be computed later than the node, or than its readers.
bool names_a_tensor(const Operation& operation) {
  return std::any_of(operation.inputs.begin(), operation.inputs.end(),
                     [](const Operand& operand) { return std::holds_alternative<std::string>(operand); });
}

ir::Value& bypass_source(const ir::Node& node) {
  for (ir::Value* input : node.inputs()) {
    if (input != nullptr && !is_constant(*input)) return *input;
  }
  if (node.input(0) == nullptr) refuse(node.describe(), " has no input to pass on");
  return *node.input(0);
}

/// ONNX's inference mistakes these defaults, unless they are written out.
void state_defaults(std::string_view op_type, ir::Attributes& attributes) {
  if (op_type == "STFT" && !attributes.has("onesided")) attributes.set({"onesided", 1});
  if (op_type == "MeanVarianceNormalization" && !attributes.has("axes")) attributes.set({"axes", ir::Dims{0, 2, 3}});
}

/// Whether a standard node's result has no rank though its inputs do, so that theirs is no guide to it.
bool has_unknown_rank(const ir::Node& node, const ir::Semantics& semantics) {
  const auto has_rank = [](const ir::Value* input) { return input == nullptr || type_of(*input).shape; };
  return node.domain.empty() && is_standard_operator(node.op_type) && std::ranges::all_of(node.inputs(), has_rank) &&
         !likely_output_types(node, semantics)[0].shape && !type_by_schema(node, 0).shape;
}

/// Some runtimes count a standard node's inputs, and then read each.
void drop_omitted_tail(ir::Node& node) {
  std::vector<ir::Value*> inputs = node.inputs();
  while (!inputs.empty() && inputs.back() == nullptr) inputs.pop_back();
  if (node.domain.empty() && is_standard_operator(node.op_type)) node.set_inputs(std::move(inputs));
}

/// So that a user can read the graph's outputs as before.
bool must_keep_name(const ir::Value& value, const ir::Graph& main) { return contains(main.outputs(), &value); }

}  // namespace

Editor::Recipe Editor::check(const Operation& operation, ir::Graph& scope, const std::vector<ir::Value*>& first_inputs,
                             const ir::Attributes& old_attributes) {
  Recipe recipe{operation.domain == "ai.onnx" ? "" : operation.domain, operation.op_type};
  recipe.opset = model_.opset(recipe.domain);
  if (recipe.opset == 0) recipe.opset = recipe.domain.empty() ? ir::kLatestOpset : 1;

  const Signature signature(recipe.domain, recipe.op_type, recipe.opset);
  for (const ir::Attribute& old : old_attributes) {
    if (signature.accepts(old)) recipe.attributes.set(old);
  }
  for (const ir::Attribute& attribute : operation.attributes) {
    recipe.attributes.set(signature.conform(attribute, old_attributes.find(attribute.name)));
  }
  if (recipe.domain.empty()) state_defaults(recipe.op_type, recipe.attributes);
  for (ir::Value* input : first_inputs) recipe.inputs.push_back({input});
  for (const Operand& operand : operation.inputs) recipe.inputs.push_back(resolve(operand, scope));
  fit_constants(recipe.inputs, signature);
  recipe.required_outputs = std::ranges::count(signature.outputs(), false, &Parameter::is_optional);
  return recipe;
}

ir::Node& Editor::make_node(const Recipe& recipe, ir::Graph& scope) {
  ir::Node& node = scope.add_node(recipe.op_type, recipe.opset, {}, place_after(recipe.inputs, scope));
  node.name = unused_name(recipe.op_type);
  return node;
}

void Editor::apply(const Recipe& recipe, ir::Node& node) {
  if (model_.opset(recipe.domain) == 0) model_.opsets.push_back({recipe.domain, recipe.opset});
  if (node.op_type != recipe.op_type || node.domain != recipe.domain) node.overload.clear();
  node.domain = recipe.domain;
  node.op_type = recipe.op_type;
  node.opset = recipe.opset;
  node.attributes = recipe.attributes;
  for (std::size_t i = 0; i < recipe.inputs.size(); ++i) node.set_input(i, make_input(recipe.inputs[i], node));
  drop_omitted_tail(node);
  while (node.outputs().size() < recipe.required_outputs) {
    node.add_output(unused_name(node.display_name() + "_output"));
  }
  note_change(node);
}

ir::Value* Editor::make_input(const ResolvedOperand& operand, ir::Node& node) {
  if (!operand.constant) return operand.value;
  const std::string name = unused_name(node.display_name() + "_constant");
  return &node.graph().add_initializer(name, *operand.constant);
}

void Editor::edit_nodes(const std::string& reference, NodeEdit edit) {
  ir::Graph& main = graph_to_edit();
  if (find_all_of_type(main, reference).empty()) return edit(*this, find_node(main, reference));
  // A rehearsal on a copy meets any refusal before the model has changed.
  main.sort_topologically();
  Editor rehearsal(model_.clone(), semantics_);
  for (Editor* editor : {&rehearsal, this}) {
    std::vector<ir::Node*> nodes = find_all_of_type(editor->graph_to_edit(), reference);
    // An edit may remove a node with its subgraphs, which come later in the list.
    if (std::ranges::any_of(nodes, [](const ir::Node* node) { return !node->subgraphs().empty(); })) {
      std::ranges::reverse(nodes);
    }
    editor->names_in_batch_.emplace(*editor->model_.graph, "");
    for (ir::Node* node : nodes) edit(*editor, *node);
  }
}

std::string Editor::insert(const std::string& tensor, const Operation& operation) {
  ir::Graph& main = graph_to_edit();
  if (find_all_of_type(main, tensor).empty()) return insert_after(find_tensor(main, tensor), operation);
  std::string last;
  edit_nodes(tensor, [&](Editor& editor, ir::Node& node) {
    if (node.output() == nullptr) refuse(node.describe(), " omits its first output");
    last = editor.insert_after(*node.output(), operation);
  });
  return last;
}

std::string Editor::insert_after(ir::Value& value, const Operation& operation) {
  ir::Graph& main = *model_.graph;
  const bool is_output = must_keep_name(value, main);
  if (is_output && value.is_graph_input()) refuse("'", value.name, "' is an input and an output: both need its name");
  const Recipe recipe = check(operation, value.graph(), {&value});

  ir::Node& node = make_node(recipe, value.graph());
  ir::Value& result = *node.add_output(unused_name(node.name + "_output"));
  result.type = value.type;
  if (value.is_graph_output() || value.type.dtype == DType::Undefined) result.declared = known_type(value);
  if (is_output) hand_over_name(value, result);
  value.replace_uses_with(result);
  apply(recipe, node);
  if (result.declared && has_unknown_rank(node, semantics_)) result.declared->type.shape.reset();
  has_stale_order_ = has_stale_order_ || names_a_tensor(operation);
  return result.name;
}

void Editor::replace(const Names& inputs, const Names& outputs, const Operation& operation) {
  if (outputs.empty()) refuse("a region needs an output");
  ir::Graph& scope = find_tensor(graph_to_edit(), outputs.front()).graph();
  const std::vector<ir::Value*> old_outputs = find_distinct(scope, outputs);
  for (const ir::Value* old : old_outputs) {
    if (&old->graph() != &scope) refuse("the outputs of a region must be in one graph, and '", old->name, "' is not");
  }
  std::vector<ir::Value*> boundary;
  for (const std::string& name : inputs) boundary.push_back(&find_visible_tensor(scope, name));
  const Recipe recipe = check(operation, scope, boundary);
  for (const ResolvedOperand& input : recipe.inputs) boundary.push_back(input.value);
  const std::vector<ir::Node*> region = find_region(boundary, old_outputs);

  ir::Node& node = make_node(recipe, scope);
  for (ir::Value* old : old_outputs) {
    ir::Value& output = *node.add_output(old->name);
    output.type = old->type;
    hand_over_name(*old, output);
    old->replace_uses_with(output);
  }
  apply(recipe, node);
  for (ir::Node* member : region) {
    if (!member->is_used()) scope.remove(*member);
  }
  has_stale_order_ = true;
}

void Editor::add_node(const Operation& operation, const Names& outputs) {
  if (std::ranges::all_of(outputs, &std::string::empty)) refuse("a node needs an output");
  for (const std::string& name : outputs) {
    if (name.empty()) continue;
    require_new_tensor_name(name);
    if (std::count(outputs.begin(), outputs.end(), name) > 1) refuse("tensor '", name, "' is listed twice");
  }
  // It goes into the innermost graph that holds one of its inputs.
  ir::Graph* scope = &graph_to_edit();
  for (const Operand& operand : operation.inputs) {
    const auto* name = std::get_if<std::string>(&operand);
    ir::Graph* home = name != nullptr && !name->empty() ? &find_tensor(*model_.graph, *name).graph() : scope;
    if (is_within(*home, *scope)) scope = home;
  }
  const Recipe recipe = check(operation, *scope, {});
  ir::Node& node = make_node(recipe, *scope);
  for (const std::string& name : outputs) {
    const bool is_required = node.outputs().size() < recipe.required_outputs;
    node.add_output(name.empty() && is_required ? unused_name(node.name + "_output") : name);
  }
  apply(recipe, node);
  has_stale_order_ = has_stale_order_ || scope->owner() != nullptr;  // It may capture what is computed later.
}

void Editor::remove(const std::string& reference) {
  edit_nodes(reference, [](Editor& editor, ir::Node& node) { editor.bypass(node); });
}

void Editor::bypass(ir::Node& node) {
  const ir::Graph& main = *model_.graph;
  for (const ir::Value* other : node.outputs()) {
    if (other != nullptr && other != node.output() && !other->uses().empty()) {
      refuse(node.describe(), " cannot be bypassed, as its output '", other->name, "' is used too");
    }
  }
  if (ir::Value* output = node.output(); node.is_used()) {
    ir::Value& source = bypass_source(node);
    if (&source == output) refuse(node.describe(), " reads its own output");
    const ir::ValueType old = type_of(*output);
    if (must_keep_name(*output, main)) {
      if (source.is_graph_input() || must_keep_name(source, main)) {
        refuse(node.describe(), " is all that lies between '", source.name, "' and output '", output->name,
               "', and both must keep their names; retype it to Identity instead");
      }
      const ir::ValueType source_type = type_of(source);
      hand_over_name(*output, source);
      source.declared = ir::best_known_type(source.declared, source_type);
    }
    output->replace_uses_with(source);
    note_type_change(source, old);
  }
  note_edit(node.graph());
  node.graph().remove(node);
}

void Editor::retype(const std::string& reference, const Operation& operation) {
  edit_nodes(reference, [&](Editor& editor, ir::Node& node) { editor.change_operator(node, operation); });
}

void Editor::change_operator(ir::Node& node, const Operation& operation) {
  const Recipe recipe = check(operation, node.graph(), node.inputs(), node.attributes);
  const bool is_custom = Signature(recipe.domain, recipe.op_type, recipe.opset).is_custom();
  if (!node.subgraphs().empty() && recipe.op_type != node.op_type && !is_custom) {
    refuse(node.describe(), " has subgraphs, which ", recipe.op_type, " cannot take; replace it instead");
  }
  apply(recipe, node);
  has_stale_order_ = has_stale_order_ || names_a_tensor(operation);
}

void Editor::set_node_input(const std::string& reference, std::size_t index, const Operand& input) {
  edit_nodes(reference, [&](Editor& editor, ir::Node& node) { editor.change_input(node, index, input); });
}

void Editor::change_input(ir::Node& node, std::size_t index, const Operand& input) {
  if (index > node.inputs().size()) refuse(node.describe(), " has only ", node.inputs().size(), " inputs");
  std::vector<ResolvedOperand> inputs(std::max(index + 1, node.inputs().size()));
  for (std::size_t i = 0; i < node.inputs().size(); ++i) inputs[i].value = node.input(i);
  inputs[index] = resolve(input, node.graph());
  fit_constants(inputs, Signature(node.domain, node.op_type, node.opset));
  node.set_input(index, make_input(inputs[index], node));
  drop_omitted_tail(node);
  note_change(node);
  has_stale_order_ = true;
}

void Editor::set_attribute(const std::string& reference, const ir::Attribute& attribute) {
  edit_nodes(reference, [&](Editor& editor, ir::Node& node) {
    if (node.subgraph(attribute.name) != nullptr) refuse("attribute '", attribute.name, "' is a subgraph");
    const Signature signature(node.domain, node.op_type, node.opset);
    node.attributes.set(signature.conform(attribute, node.attributes.find(attribute.name)));
    editor.note_change(node);
  });
}

void Editor::remove_attribute(const std::string& reference, const std::string& attribute) {
  const std::vector<ir::Node*> all = find_all_of_type(graph_to_edit(), reference);
  const bool is_found = std::ranges::any_of(all, [&](const ir::Node* node) { return node->attributes.has(attribute); });
  edit_nodes(reference, [&](Editor& editor, ir::Node& node) {
    if (node.attributes.has(attribute)) {
      node.attributes.erase(attribute);
      editor.note_change(node);
    } else if (!is_found) {
      refuse(node.describe(), " has no attribute '", attribute, "'");
    }
  });
}

}  // namespace minirt::edit
