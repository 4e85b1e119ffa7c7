#include "passes/simplify.h"

#include <algorithm>

#include "ir/failure.h"
#include "passes/catalog.h"
#include "passes/driver.h"
#include "passes/names.h"

namespace minirt::passes {
namespace {

bool contains(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

void require_known(const std::vector<std::string>& names, std::span<const Pass> passes) {
  for (const std::string& name : names) {
    if (std::none_of(passes.begin(), passes.end(), [&](const Pass& pass) { return pass.info.name == name; })) {
      ir::fail(ErrorCode::InvalidArgument, "there is no pass named '", name, "'");
    }
  }
}

bool is_selected(const PassInfo& pass, const Options& options) {
  if (contains(options.skip, pass.name)) return false;
  if (!options.passes.empty()) return contains(options.passes, pass.name);
  return pass.when == When::Always || (pass.when == When::ForFiles && options.purpose == Purpose::File);
}

std::vector<Rule> selected_rules(const Options& options, std::span<const Pass> passes) {
  std::vector<Rule> rules;
  for (const Pass& pass : passes) {
    if (!is_selected(pass.info, options)) continue;
    for (const auto& [op_types, rule] : pass.on_nodes) {
      if (rule != nullptr) rules.push_back({pass.info.name, op_types, rule});
    }
    if (pass.on_graph != nullptr) rules.push_back({.name = pass.info.name, .on_graph = pass.on_graph});
  }
  return rules;
}

bool has_constants(const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    for (const ir::Subgraph& subgraph : node.subgraphs()) {
      if (has_constants(*subgraph.graph)) return true;
    }
  }
  return std::any_of(graph.values().begin(), graph.values().end(),
                     [](const Value& value) { return value.constant() != nullptr; });
}

/// Until IR version 4 every initializer had to be an input. Moving on to that version keeps the inputs as they are.
void allow_constants(ir::Model& model) {
  if (model.ir_version < 4 && has_constants(*model.graph)) model.ir_version = 4;
}

Report run_passes(ir::Model& model, const ir::Semantics& semantics, const Options& options,
                  std::span<const Pass> passes) {
  require_known(options.passes, passes);
  require_known(options.skip, passes);
  if (contains(options.passes, "split_init") && contains(options.passes, "split_predict")) {
    ir::fail(ErrorCode::InvalidArgument, "split_init and split_predict keep opposite parts of a model: run each alone");
  }
  infer_types(*model.graph, semantics, options.purpose);
  Report report = rewrite(model, semantics, selected_rules(options, passes), options);
  for (const Pass& pass : passes) {
    if (pass.on_model == nullptr || !is_selected(pass.info, options)) continue;
    report.add(pass.info.name, pass.on_model(model, semantics));
    make_value_names_unique(*model.graph);
  }
  allow_constants(model);
  return report;
}

}  // namespace

std::int64_t Report::count(std::string_view pass) const {
  const auto found = std::find_if(fired.begin(), fired.end(), [&](const Entry& entry) { return entry.name == pass; });
  return found != fired.end() ? found->count : 0;
}

void Report::add(std::string_view pass, std::int64_t rewrites) {
  if (rewrites == 0) return;
  if (count(pass) == 0) fired.push_back({pass});
  for (Entry& entry : fired) entry.count += entry.name == pass ? rewrites : 0;
}

std::vector<PassInfo> list_passes() {
  std::vector<PassInfo> list;
  for (const Pass& pass : all_passes()) list.push_back(pass.info);
  return list;
}

Report simplify(ir::Model& model, const ir::Semantics& semantics, const Options& options) {
  return run_passes(model, semantics, options, all_passes());
}

void simplify_for_loading(ir::Model& model, const ir::Semantics& semantics, const Options& options) {
  run_passes(model, semantics, options, passes_for_loading());
}

std::size_t freeze_initializers(ir::Model& model, const std::vector<std::string>& keep) {
  std::vector<Value*> inputs = model.graph->inputs();
  const std::size_t frozen =
      std::erase_if(inputs, [&](const Value* input) { return input->initializer && !contains(keep, input->name); });
  model.graph->set_inputs(std::move(inputs));
  allow_constants(model);
  return frozen;
}

}  // namespace minirt::passes
