// What is behind a public Graph.
#pragma once

#include <memory>
#include <string>

#include "api/internals.h"
#include "compile/semantics.h"
#include "edit/editor.h"
#include "ir/function_ref.h"
#include "ir/memory.h"
#include "minirt/graph.hpp"
#include "ops/registry.h"

namespace minirt {

struct Graph::State {
  /// What a graph and its clones have in common.
  struct Settings {
    /// Starts the messages of failures, and may be empty.
    std::string origin;
    std::shared_ptr<ir::MemoryBudget> budget;
    runtime::Registry registry;
    bool allow_newer_opset = false;
  };

  State(Settings common, ir::Model model);

  /// `import` runs within the memory budget of `options`.
  static Result<Graph> load(const std::string& origin, const ModelOptions& options,
                            ir::FunctionRef<ir::Model()> import);

  /// Runs the body of an API function on the editor.
  template <typename Body>
  auto run(const Body& body) noexcept {
    const ir::MemoryScope scope(settings.budget);
    return guarded(settings.origin, [&] { return body(editor); });
  }

  /// The same for an edit, without a copy of the machinery for each.
  Status change(ir::FunctionRef<void(edit::Editor&)> body) noexcept { return run(body); }

  /// For the listings, which do not fail.
  const ir::Model& current();

  Settings settings;
  runtime::RegistrySemantics semantics;
  edit::Editor editor;
};

}  // namespace minirt
