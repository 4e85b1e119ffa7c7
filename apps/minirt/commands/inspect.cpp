// minirt inspect
#include <algorithm>

#include "arguments/runtime_flags.h"
#include "command.h"
#include "inputs/inputs.h"
#include "reports/graph_report.h"
#include "reports/plan_report.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

class InspectCommand : public Command {
 public:
  void declare(Options& options) override {
    options.flag("--json", json_, "Print one JSON object");
    options.flag("--dot", dot_, "Draw the simplified graph for Graphviz; with --no-optimize, the file's");
    options.flag("--plan", plan_, "Also run it once, on made-up inputs where none are given, and list the steps");
    inputs_.declare(options);
    flags_.declare(options);
    options.example("minirt inspect model.onnx");
    options.example("minirt inspect model.onnx --plan --shape image=1x3x224x224");
    options.example("minirt inspect model.onnx --dot | dot -Tsvg > model.svg");
  }

  int run() override {
    if (dot_ && json_) fail_usage("--dot and --json exclude each other");
    if (!inputs_.files.empty() && !plan_) fail_usage("inputs are only read with --plan");
    Graph graph = unwrap(Graph::load(inputs_.model_path, flags_.model));
    if (const Status resized = flags_.model.input_shapes.empty() ? Status() : graph.finish_edits(); !resized) {
      if (plan_) check(resized);
      report("warning", resized.error().message);
    }
    if (dot_) {
      draw(graph);
    } else if (json_) {
      Json summary = graph_json(graph);
      if (plan_) summary["plan"] = plan_json(plan_of(graph), false);
      print(json_line(summary));
    } else {
      print(graph_text(graph));
      if (plan_) print(plan_text(plan_of(graph), false));
    }
    return kSuccess;
  }

 private:
  void draw(Graph& graph) const {
    const Plan plan = plan_ ? plan_of(graph) : Plan();
    if (flags_.model.optimize) {
      // --skip may also name steps of lowering, which a drawing does not show.
      OptimizeOptions options{.freeze_initializers = true};
      for (const PassInfo& pass : optimizer_passes()) {
        if (std::ranges::count(flags_.model.skipped_passes, pass.name) > 0) options.skipped_passes.push_back(pass.name);
      }
      const auto simplified = graph.optimize(options);
      if (!simplified) report("warning", simplified.error().message + "\nThe graph is drawn as written.");
    }
    print(unwrap(graph.to_dot()));
    if (!plan_) return;
    // Steps have no edges to draw, so they follow as comments.
    for (const std::string& line : split(plan_text(plan, false), '\n')) print("// " + line + "\n");
  }

  Plan plan_of(Graph& graph) const {
    const Model model = unwrap(graph.to_model(flags_.model));
    Plan plan;
    inputs_.read_or_make_up(flags_.session.inputs_of(model),
                            [&](const Feeds& fed) { plan = unwrap(flags_.session.run_once(model, fed).plan()); });
    return plan;
  }

  InputArguments inputs_;
  bool json_ = false;
  bool dot_ = false;
  bool plan_ = false;
  RuntimeFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace minirt::cli
