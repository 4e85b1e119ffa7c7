// The edit that appends one model to another.
#include <algorithm>
#include <utility>

#include "edit/editor.h"
#include "edit/faults.h"
#include "edit/namespaces.h"
#include "edit/opsets.h"
#include "edit/references.h"
#include "edit/refusal.h"
#include "edit/types.h"
#include "ir/copier.h"

namespace minirt::edit {
namespace {

ir::Value& find_input(const ir::Graph& guest, const std::string& name) {
  std::string names;
  for (ir::Value* input : guest.inputs()) {
    if (input->name == name) return *input;
    if (!input->initializer) names += ir::text(names.empty() ? "'" : ", '", input->name, "'");
  }
  refuse("the other model has no input '", name, "'; it has ", names.empty() ? "none" : names);
}

std::vector<Link> find_links(ir::Graph& host, const ir::Graph& guest, const Names& outputs, const Names& inputs) {
  std::vector<Link> links;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Link link{&find_visible_tensor(host, outputs[i]), &find_input(guest, inputs[i])};
    if (std::ranges::count(links, link.input, &Link::input) > 0) refuse("input '", inputs[i], "' is fed twice");
    const ir::Declaration given = known_type(*link.output);
    const ir::Declaration wanted = known_type(*link.input);
    if (!may_be_same(given.type, wanted.type)) {
      refuse("'", outputs[i], "' is ", ir::describe(given.type, given.dimension_names), ", but input '", inputs[i],
             "' of the other model is ", ir::describe(wanted.type, wanted.dimension_names));
    }
    links.push_back(link);
  }
  return links;
}

/// An input that is fed cannot lend its name to an output, so that becomes a tensor of its own.
void copy_passed_inputs(ir::Model& guest, const std::vector<Link>& links, int opset) {
  std::vector<ir::Value*> outputs = guest.graph->outputs();
  for (const Link& link : links) {
    if (std::ranges::count(outputs, link.input) == 0) continue;
    ir::Value* copy = guest.graph->add_node("Identity", opset, {link.input}).add_output(link.input->name);
    copy->declared = link.input->declared;
    std::ranges::replace(outputs, link.input, copy);
  }
  guest.graph->set_outputs(std::move(outputs));
}

/// All but the main graph.
void merge_surroundings(ir::Model& host, ir::Model& guest) {
  for (const ir::OpsetImport& opset : guest.opsets) {
    if (host.opset(opset.domain) == 0) host.opsets.push_back(opset);
  }
  for (ir::Function& function : guest.functions) host.functions.push_back(std::move(function));
  host.ir_version = std::max(host.ir_version, guest.ir_version);
  host.has_external_data = host.has_external_data || guest.has_external_data;
  host.carried += guest.carried;
}

}  // namespace

std::pair<std::vector<ir::Value*>, std::vector<ir::Value*>> Editor::take_in(const ir::Graph& guest) {
  ir::Graph& main = *model_.graph;
  ir::GraphCopier copier;
  std::vector<ir::Value*> inputs;
  for (const ir::Value* input : guest.inputs()) {
    ir::Value& copy = *inputs.emplace_back(&main.add_input(input->name));
    copy.type = input->type;
    copy.declared = input->declared;
    copy.initializer = input->initializer;
    copy.carried = input->carried;
    copier.bind(*input, &copy);
    if (input->uses().empty() && !input->initializer) kept_inputs_.insert(&copy);
  }
  ir::Node& end = main.add_node("", 0, {});
  std::vector<ir::Value*> outputs = copier.splice(guest, end);
  main.remove(end);
  const std::unordered_set<const ir::Node*> copies(copier.nodes().begin(), copier.nodes().end());
  for (const ir::Node* node : copies) excuse(*node);
  for (const InvalidNode& invalid : invalid_as_declared(model_, semantics_, /*mend=*/false)) {
    if (copies.contains(invalid.node)) old_invalid_nodes_.insert(invalid.node);
  }
  return {std::move(inputs), std::move(outputs)};
}

void Editor::join(ir::Model guest, const Names& outputs, const Names& inputs) {
  graph_to_edit();
  if (is_resized()) {
    // The guest must fit the sizes that the host ends up with.
    model_.graph->sort_topologically();
    follow_new_sizes();
  }
  ir::Graph& main = graph();
  const std::vector<Link> links = find_links(main, *guest.graph, outputs, inputs);
  for (const ir::OpsetImport& opset : common_opsets(model_, guest)) {
    move_to_opset(model_, opset);
    move_to_opset(guest, opset);
  }

  std::vector<ir::Value*> results = main.outputs();
  for (const Link& link : links) std::erase(results, link.output);
  main.set_outputs(results);
  copy_passed_inputs(guest, links, std::max({model_.opset(), guest.opset(), 1}));
  separate_names(model_, guest, links);
  excuse_faults_within_calls(guest);
  merge_surroundings(model_, guest);
  was_undeclared_ = was_undeclared_ || !undeclared_tensors(*guest.graph).empty();

  const auto [new_inputs, new_outputs] = take_in(*guest.graph);
  results.insert(results.end(), new_outputs.begin(), new_outputs.end());
  main.set_outputs(std::move(results));
  const std::vector<ir::Value*>& old_inputs = guest.graph->inputs();
  for (const Link& link : links) {
    ir::Value& input = *new_inputs[std::ranges::find(old_inputs, link.input) - old_inputs.begin()];
    if (type_of(*link.output).dtype == DType::Undefined) link.output->declared = input.declared;
    input.replace_uses_with(*link.output);
    kept_inputs_.erase(&input);
    main.remove(input);
  }
  // A later change of size must see the guest's nodes too.
  resizer_.reset();
  former_shapes_.clear();
  has_stale_types_ = true;
  has_new_symbols_ = true;
  note_edit(main);
}

}  // namespace minirt::edit
