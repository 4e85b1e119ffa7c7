// The optimizer: rewrites a model into a simpler one in standard ONNX that computes the same.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/model.h"
#include "ir/semantics.h"

namespace minirt::passes {

enum class Purpose : std::uint8_t {
  /// The result is written out for any runtime. Nodes that are valid but unsupported here are carried along.
  File,
  /// The result is run here: passes that only tidy or only help other runtimes are left out, and folds may be larger.
  Run,
};

struct Options {
  /// Exactly these passes run. Empty means the defaults for the purpose.
  std::vector<std::string> passes;
  std::vector<std::string> skip;
  /// By how much one rewrite may grow the constants; all together may add 16 times that. The default is 1 MiB for a
  /// file and 64 MiB for a run.
  std::optional<std::size_t> max_folded_bytes;
  Purpose purpose = Purpose::File;
};

struct Report {
  struct Entry {
    std::string_view name;
    std::int64_t count = 0;
  };
  /// The passes that changed something, and how often.
  std::vector<Entry> fired;

  std::int64_t count(std::string_view pass) const;
  void add(std::string_view pass, std::int64_t rewrites);
};

/// When a pass runs without being named.
enum class When : std::uint8_t { Always, ForFiles, OnRequest };

struct PassInfo {
  std::string_view name;
  std::string_view description;
  When when;
};

std::vector<PassInfo> list_passes();

/// Infers types, then runs the passes on the graph and its subgraphs until none fires. A value that remains means
/// what it did under its name, and only passes that run on request change the inputs or outputs. Calls of functions
/// are opaque. Fails with InvalidArgument on an unknown name in `options`, and as infer_types() does.
Report simplify(ir::Model& model, const ir::Semantics& semantics, const Options& options = {});

/// The same with the default passes of Purpose::Run, for a model whose operators are all in this build.
void simplify_for_loading(ir::Model& model, const ir::Semantics& semantics, const Options& options);

/// Sets Value::type throughout, from the main graph's inputs and the initializers alone: what a file declares about
/// other values is never trusted. An invalid node in the main graph fails, by name; one in a subgraph, which may never
/// run, leaves its outputs unknown. The inputs of Loop and Scan bodies get no shapes.
void infer_types(ir::Graph& graph, const ir::Semantics& semantics, Purpose purpose = Purpose::Run);

/// Replaces every call of a model-local function by its body, and drops the functions. Fails on recursion, and on an
/// expansion beyond all reason.
void inline_functions(ir::Model& model);

/// Turns the inputs that have an initializer into constants, except those named in `keep`. Returns how many.
std::size_t freeze_initializers(ir::Model& model, const std::vector<std::string>& keep = {});

}  // namespace minirt::passes
