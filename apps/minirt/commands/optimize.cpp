// minirt optimize
#include <sys/stat.h>

#include <algorithm>

#include "arguments/edit_words.h"
#include "arguments/runtime_flags.h"
#include "command.h"
#include "graphs/graph_summary.h"
#include "terminal/table.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

std::string pass_list() {
  Table defaults("ll");
  Table on_request("ll");
  for (const PassInfo& pass : optimizer_passes())
    (pass.is_default ? defaults : on_request).add({pass.name, pass.description});
  return "Default passes:\n" + defaults.text("  ") + "\nOnly when named in --passes:\n" + on_request.text("  ");
}

void require_known(const std::vector<std::string>& names) {
  const std::vector<PassInfo> passes = optimizer_passes();
  for (const std::string& name : names) {
    if (std::ranges::find(passes, name, &PassInfo::name) == passes.end()) {
      fail_usage("there is no pass " + in_quotes(name) + "; `minirt optimize --list` describes them");
    }
  }
}

std::string file_size(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? describe_bytes(status.st_size) : "";
}

std::string comparison(GraphSummary before, GraphSummary after, const std::string& old_size,
                       const std::string& new_size) {
  for (const auto& entry : after.operators) before.operators.emplace(entry.first, 0);
  Table table("lrr");
  table.add({"", "before", "after"});
  for (const auto& [name, count] : before.operators) {
    table.add({name, std::to_string(count), std::to_string(after.operators[name])});
  }
  table.add({"all nodes", std::to_string(before.nodes), std::to_string(after.nodes)});
  table.add({"weights", describe_bytes(before.weight_bytes), describe_bytes(after.weight_bytes)});
  table.add({"file size", old_size, new_size});
  return table.text();
}

std::string fired_passes(const OptimizeReport& report) {
  if (report.passes.empty()) return "\nNo pass fired.\n";
  Table table("lr");
  for (const auto& [name, rewrites] : report.passes) table.add({name, std::to_string(rewrites)});
  return "\nPasses that fired:\n" + table.text("  ");
}

void note_defaults(const Graph& graph) {
  const auto count = std::ranges::count(graph.inputs(), true, &GraphTensor::has_default);
  if (count == 0) return;
  report("note", "kept " + counted(count, "initializer") + " that the model also lists as inputs, since a caller may " +
                     "feed them; --freeze-initializers makes them constants, which lets more be folded");
}

class OptimizeCommand : public Command {
 public:
  void declare(Options& options) override {
    options.text("MODEL", "", model_path_, "An ONNX file");
    options.text("-o", "OUT", out_path_, "The ONNX file to write; it may be MODEL");
    options.comma_list("--passes", "A,B", options_.passes, "Run these passes and no others");
    options.comma_list("--skip", "A,B", options_.skipped_passes, "Leave these passes out");
    options.flag("--freeze-initializers", options_.freeze_initializers, "Make constants of inputs that have a default");
    options.flag("--inline-functions", options_.inline_functions,
                 "Replace calls of the model's functions by their bodies");
    options.list("--shape", "NAME=DIMS", shapes_, "Declare an input's shape first, as in image=1x3x224x224");
    options.flag("--list", list_, "Describe the passes");
    flags_.declare_operator_flags(options);
    options.example("minirt optimize model.onnx -o simple.onnx");
    options.example("minirt optimize model.onnx -o fused.onnx --passes fuse_bn_into_conv,eliminate_deadend");
  }

  int run() override {
    if (list_) {
      print(pass_list());
      return kSuccess;
    }
    if (model_path_.empty() || out_path_.empty()) fail_usage("MODEL and -o OUT are required");
    require_known(options_.passes);
    require_known(options_.skipped_passes);

    Graph graph = unwrap(Graph::load(model_path_, flags_.model));
    const GraphSummary before(graph);
    const std::string old_size = file_size(model_path_);
    // New sizes are not followed into functions.
    if (options_.inline_functions && !shapes_.empty()) {
      check(graph.optimize({.passes = {"eliminate_deadend"}, .inline_functions = true}));
    }
    for (const std::string& shape : shapes_) check(declare_shape(graph, shape));
    const OptimizeReport done = unwrap(graph.optimize(options_));
    check(graph.save(out_path_));

    print(comparison(before, GraphSummary(graph), old_size, file_size(out_path_)) + fired_passes(done));
    note_defaults(graph);
    return kSuccess;
  }

 private:
  std::string model_path_;
  std::string out_path_;
  std::vector<std::string> shapes_;
  OptimizeOptions options_;
  bool list_ = false;
  RuntimeFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_optimize_command() { return std::make_unique<OptimizeCommand>(); }

}  // namespace minirt::cli
