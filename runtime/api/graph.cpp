// A public Graph as a whole: loading, optimizing and saving.
#include <utility>

#include "api/graph_state.h"
#include "api/libraries/custom_operators.h"
#include "api/load/support.h"
#include "api/load/unread_attributes.h"
#include "draw/dot.h"
#include "onnx/export.h"
#include "onnx/import.h"
#include "passes/simplify.h"

namespace minirt {
namespace {

ir::Declaration declaration_of(const Shape& shape) {
  for (const std::int64_t dim : shape) {
    if (dim < ir::kUnknown) ir::fail(ErrorCode::InvalidArgument, "shape ", shape, " has a negative dimension");
  }
  return {.type = {.shape = ir::Shape(shape)}};
}

}  // namespace

std::vector<PassInfo> optimizer_passes() {
  std::vector<PassInfo> list;
  for (const auto& [name, description, when] : passes::list_passes()) {
    list.push_back({std::string(name), std::string(description), when != passes::When::OnRequest});
  }
  return list;
}

Graph::State::State(Settings common, ir::Model model)
    : settings(std::move(common)), semantics(settings.registry), editor(std::move(model), semantics) {}

Result<Graph> Graph::State::load(const std::string& origin, const ModelOptions& options,
                                 ir::FunctionRef<ir::Model()> import) {
  return guarded(origin, [&] {
    const Settings common{origin, ir::make_memory_budget(options.allocator, options.memory_limit),
                          runtime::Registry(runtime::load_custom_operators(options)).without_private_operators(),
                          options.allow_newer_opset};
    const ir::MemoryScope scope(common.budget);
    auto state = std::make_unique<State>(common, import());
    for (const auto& [name, shape] : options.input_shapes) state->editor.set_shape(name, declaration_of(shape));
    return Graph(std::move(state));
  });
}

const ir::Model& Graph::State::current() {
  const ir::MemoryScope scope(settings.budget);
  return editor.current();
}

Graph::Graph(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
Graph::Graph(Graph&& other) noexcept = default;
Graph& Graph::operator=(Graph&& other) noexcept = default;
Graph::~Graph() = default;

Result<Graph> Graph::load(const std::string& path, const ModelOptions& options) {
  return State::load(path, options, [&] { return onnx::import_file(path, {options.external_data_folder}); });
}

Result<Graph> Graph::load_from_memory(const void* data, std::size_t size, const ModelOptions& options) {
  return State::load("", options,
                     [&] { return onnx::import_bytes(model_bytes(data, size), {options.external_data_folder}); });
}

Result<std::string> Graph::to_dot() const {
  return state_->run([](edit::Editor& editor) { return draw::to_dot(*editor.current().graph); });
}

Result<OptimizeReport> Graph::optimize(const OptimizeOptions& options) {
  return state_->run([&](edit::Editor& editor) {
    ir::Model model = editor.finished().clone();
    runtime::check_opset(model, state_->settings.allow_newer_opset);
    runtime::check_call_attributes(model);
    if (options.inline_functions) passes::inline_functions(model);
    runtime::check_attributes(*model.graph, state_->settings.registry);
    if (options.freeze_initializers) passes::freeze_initializers(model);
    const passes::Report done =
        passes::simplify(model, state_->semantics, {options.passes, options.skipped_passes, options.max_folded_bytes});
    OptimizeReport report;
    for (const auto& [name, count] : done.fired) {
      report.passes.push_back({std::string(name), static_cast<std::size_t>(count)});
    }
    editor.restart_with(std::move(model));
    return report;
  });
}

Status Graph::save(const std::string& path) {
  const Result<ir::Model> model = state_->run([](edit::Editor& editor) { return editor.for_file(); });
  if (!model) return model.error();
  return guarded(path, [&] { onnx::export_file(*model, path); });
}

Result<std::string> Graph::save_to_memory() {
  return state_->run([](edit::Editor& editor) { return onnx::export_bytes(editor.for_file()); });
}

Result<Model> Graph::to_model(const ModelOptions& options) {
  return state_->run([&](edit::Editor& editor) {
    return Internals::load(editor.finished().clone(), options, state_->settings.origin);
  });
}

Result<Graph> Graph::clone() {
  return state_->run([&](edit::Editor& editor) {
    return Graph(std::make_unique<State>(state_->settings, editor.finished().clone()));
  });
}

}  // namespace minirt
