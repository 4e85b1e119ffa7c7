// minirt edit
#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "arguments/edit_words.h"
#include "arguments/runtime_flags.h"
#include "command.h"
#include "graphs/graph_summary.h"
#include "tensors/tensors.h"
#include "terminal/table.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

using Words = std::span<const std::string>;

Status set_inputs(Graph& graph, Words words) { return graph.set_inputs(EditWords(graph).tensors(words)); }

Status set_outputs(Graph& graph, Words words) { return graph.set_outputs(EditWords(graph).tensors(words)); }

Status insert(Graph& graph, Words words) {
  const auto inserted = graph.insert(words[0], EditWords(graph).operation(words.subspan(1)));
  return inserted ? Status() : inserted.error();
}

Status retype(Graph& graph, Words words) {
  return graph.retype(words[0], EditWords(graph).operation(words.subspan(1)));
}

Status replace(Graph& graph, Words words) {
  const EditWords parser(graph);
  return graph.replace(parser.tensors(words.subspan(0, 1)), parser.tensors(words.subspan(1, 1)),
                       parser.operation(words.subspan(2)));
}

Status remove(Graph& graph, Words words) { return graph.remove(words[0]); }

Status rename(Graph& graph, Words words) { return graph.rename(words[0], words[1]); }

Status unset(Graph& graph, Words words) { return graph.remove_attribute(words[0], words[1]); }

Status set(Graph& graph, Words words) {
  for (const std::string& word : words.subspan(1)) {
    if (Status done = graph.set_attribute(words[0], parse_attribute(word)); !done) return done;
  }
  return {};
}

Status set_shapes(Graph& graph, Words words) {
  for (const std::string& word : words) {
    if (Status done = declare_shape(graph, word); !done) return done;
  }
  return {};
}

struct StepKind {
  const char* name;
  const char* placeholder;
  std::size_t least_words;
  std::size_t most_words;
  Status (*apply)(Graph& graph, Words words);
  const char* help;
};

constexpr std::size_t kAny = SIZE_MAX;

constexpr std::array<StepKind, 10> kStepKinds{{
    {"--inputs", "A,B", 1, kAny, set_inputs, "Cut the graph at these tensors, which become its inputs"},
    {"--outputs", "C,D", 1, kAny, set_outputs, "Make these tensors the outputs"},
    {"--insert", "TENSOR OP [ARG...]", 2, kAny, insert, "A new node reads TENSOR, and its readers read the new node"},
    {"--retype", "NODE OP [ARG...]", 2, kAny, retype, "Change a node's operator; it keeps its inputs"},
    {"--replace", "INS OUTS OP [ARG...]", 3, kAny, replace, "The region between these tensors becomes one node"},
    {"--remove", "NODE", 1, 1, remove, "Bypass a node: a name, the name of its output, or Type#k counted from 0"},
    {"--set", "NODE attribute=value", 2, kAny, set, "Set attributes"},
    {"--unset", "NODE attribute", 2, 2, unset, "Remove an attribute"},
    {"--rename", "OLD NEW", 2, 2, rename, "Rename a tensor or a node"},
    {"--shape", "NAME=DIMS", 1, kAny, set_shapes, "Declare a shape, as in image=batch,3,224,224"},
}};

const StepKind& kind_of(const Step& step) {
  const StepKind& kind = *std::ranges::find(kStepKinds, step.name, &StepKind::name);
  if (step.words.size() < kind.least_words || step.words.size() > kind.most_words) {
    fail_usage(step.name + " takes " + kind.placeholder + ", but is given " + counted(step.words.size(), "word"));
  }
  return kind;
}

/// "--outputs A --outputs B" means both, not the last.
std::vector<Step> join_lists(const std::vector<Step>& steps) {
  std::vector<Step> joined;
  for (const Step& step : steps) {
    const bool is_list = step.name == "--inputs" || step.name == "--outputs";
    if (joined.empty() || !is_list || joined.back().name != step.name) joined.push_back({step.name});
    joined.back().words.insert(joined.back().words.end(), step.words.begin(), step.words.end());
  }
  return joined;
}

std::string interface_text(const Graph& graph) {
  Table table("lll");
  for (const GraphTensor& input : graph.inputs()) {
    if (!input.has_default) table.add({"input", input.name, format_type(input)});
  }
  for (const GraphTensor& output : graph.outputs()) table.add({"output", output.name, format_type(output)});
  return table.text("  ");
}

class EditCommand : public Command {
 public:
  void declare(Options& options) override {
    options.text("MODEL", "", model_path_, "An ONNX file").required();
    options.text("-o", "OUT", out_path_, "The ONNX file to write; it may be MODEL").required();
    flags_.declare_operator_flags(options);
    options.heading("Steps, applied in order (an ARG is a tensor, a .npy file, a number, [1,-1] or attribute=value)");
    for (const StepKind& kind : kStepKinds) options.step(kind.name, kind.placeholder, steps_, kind.help);
    options.example("minirt edit model.onnx -o backbone.onnx --outputs features --shape image=batch,3,224,224");
    options.example("minirt edit model.onnx -o scaled.onnx --insert image Div 255");
    options.example("minirt edit model.onnx -o clipped.onnx --replace x max_out Clip 0 6");
  }

  int run() override {
    for (const Step& step : steps_) kind_of(step);
    Graph graph = unwrap(Graph::load(model_path_, flags_.model));
    const GraphSummary before(graph);
    for (const Step& step : join_lists(steps_)) {
      const Status done = kind_of(step).apply(graph, step.words);
      if (!done) fail(done.error().message + "\nin the step " + step.name + " " + join(step.words, " "));
    }
    if (const Status valid = graph.finish_edits(); !valid) {
      fail(valid.error().message + "\nThe edited graph is invalid, so nothing was written.");
    }
    check(graph.save(out_path_));

    const GraphSummary after(graph);
    for (const std::string& name : after.unsupported) {
      if (!before.unsupported.contains(name))
        report("warning", "there is no operator " + in_quotes(name) + " to check or run the new node");
    }
    print(
        format("%s: %s (was %zu)\n", printable(out_path_).c_str(), counted(after.nodes, "node").c_str(), before.nodes));
    print(interface_text(graph));
    return kSuccess;
  }

 private:
  std::string model_path_;
  std::string out_path_;
  std::vector<Step> steps_;
  RuntimeFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_edit_command() { return std::make_unique<EditCommand>(); }

}  // namespace minirt::cli
