// minirt run
#include <algorithm>
#include <limits>
#include <set>

#include "arguments/runtime_flags.h"
#include "command.h"
#include "files/paths.h"
#include "graphs/nodes.h"
#include "inputs/inputs.h"
#include "minirt/graph.hpp"
#include "minirt/tensor_file.hpp"
#include "reports/ranking.h"
#include "tensors/tensors.h"
#include "terminal/progress.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

using Outputs = std::vector<NamedTensor>;

constexpr int kTopWithLabels = 5;

std::string leading_values(const Tensor& tensor) {
  constexpr std::size_t kLeading = 10;
  std::vector<std::string> values;
  for (std::size_t i = 0; i < std::min(tensor.size(), kLeading); ++i) values.push_back(format_element(tensor, i));
  if (tensor.size() > kLeading) values.emplace_back("...");
  return values.empty() ? "" : "  " + join(values, ", ") + "\n";
}

/// With a `top` above 0, the best classes of those outputs that are scores.
void print_outputs(const Outputs& outputs, int top, const std::vector<std::string>& labels) {
  for (const NamedTensor& output : outputs) {
    const std::optional<std::string> ranking = top > 0 ? ranking_text(output, top, labels) : std::nullopt;
    if (top > 0 && !ranking) report("note", "output " + in_quotes(output.name) + " is not shaped like class scores");
    print(printable(output.name) + ": " + format_type(output.tensor) + "\n" +
          ranking.value_or(leading_values(output.tensor)));
  }
}

/// A graph may list one tensor among its outputs twice.
Outputs without_repeats(const Outputs& outputs) {
  Outputs distinct;
  for (const NamedTensor& output : outputs) {
    if (std::ranges::find(distinct, output.name, &NamedTensor::name) == distinct.end()) distinct.push_back(output);
  }
  return distinct;
}

void write_npy_files(const std::string& folder, const Outputs& outputs) {
  std::vector<std::string> names;
  for (const NamedTensor& output : outputs) names.push_back(output.name);
  names = safe_file_names(names);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    check(write_tensor(folder + "/" + names[i] + ".npy", outputs[i].tensor));
  }
}

void write_pb_files(const std::string& folder, const Outputs& outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    check(write_tensors(folder + format("/output_%zu.pb", i), {outputs[i]}));
  }
}

class RunCommand : public Command {
 public:
  void declare(Options& options) override {
    options.text("-o", "OUT", out_, "Save to an .npy or .png file (one output), an .npz file (all), or else a folder");
    options.choice("--format", {"npy", "pb"}, format_, "What a folder gets: NAME.npy (the default) or output_K.pb");
    options.list("--output", "TENSOR", flags_.model.outputs, "Compute this tensor instead of the model's outputs");
    options.integer("--top", top_, 1, std::numeric_limits<int>::max(), "Print the N classes with the highest scores");
    options.text("--labels", "FILE", labels_path_, "The names of the classes, one on each line; it implies --top 5");
    inputs_.declare(options);
    flags_.declare(options);
    options.example("minirt run model.onnx input.npy");
    options.example("minirt run model.onnx image=cat.npy mask=mask.npy -o results.npz");
    options.example("minirt run model.onnx x=first.npy x=second.npy --carry next_state=state");
    options.example("minirt run model.onnx cat.jpg --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225 --top 3");
  }

  int run() override {
    if (format_ == "pb" && !saves_to_folder()) fail_usage("--format pb needs -o with a folder");
    if (top_ == 0 && !labels_path_.empty()) top_ = kTopWithLabels;
    const auto labels = labels_path_.empty() ? std::vector<std::string>() : read_labels(labels_path_);
    inputs_.writes_image = has_extension(out_, ".png");

    set_progress("loading");
    const auto [model, all_inputs] = load();
    if (saves_one_output() && model.outputs().size() != 1) {
      fail(out_ + " takes one output, but there are " + std::to_string(model.outputs().size()) +
           "; save to an .npz file or a folder, or pick one with --output");
    }
    if ((saves_one_output() || format_ == "pb") && !std::ranges::all_of(model.outputs(), is_plain_tensor)) {
      fail("a sequence or an optional is saved to an .npz file, or to a folder of .npy files");
    }
    const Outputs outputs = compute(model, all_inputs);
    if (!out_.empty()) save(outputs);
    if (out_.empty() || top_ > 0) print_outputs(outputs, top_, labels);
    return kSuccess;
  }

 private:
  /// The part of the model that is asked for, and the inputs of the whole.
  std::pair<Model, std::vector<TensorInfo>> load() const {
    if (flags_.model.outputs.empty()) {
      const Model model = unwrap(Model::load(inputs_.model_path, flags_.model));
      return {model, model.inputs()};
    }
    Graph graph = unwrap(Graph::load(inputs_.model_path, flags_.model));
    const std::vector<GraphTensor> inputs = graph.inputs();
    const std::set<std::string> all_nodes = node_names(graph);
    const std::set<std::string> wanted(flags_.model.outputs.begin(), flags_.model.outputs.end());
    check(graph.set_outputs({wanted.begin(), wanted.end()}));
    check(graph.set_inputs({}));
    check(graph.finish_edits());
    const std::set<std::string> nodes_left = node_names(graph);
    ModelOptions options = flags_.model;
    options.input_shapes.clear();
    std::erase_if(options.keep_fp32,
                  [&](const std::string& name) { return all_nodes.contains(name) && !nodes_left.contains(name); });
    return {unwrap(graph.to_model(options)), {inputs.begin(), inputs.end()}};
  }

  /// With --carry, the files may be those of several runs. The outputs are the last one's.
  Outputs compute(const Model& model, const std::vector<TensorInfo>& all_inputs) const {
    const Inputs part = flags_.session.inputs_of(model);
    const Inputs whole = flags_.session.inputs_of(model, all_inputs);
    const auto runs = flags_.session.carries.empty() ? std::vector{inputs_} : inputs_.split_into_runs(whole);
    Session session = flags_.session.open(model);
    for (std::size_t i = 0; i < runs.size(); ++i) {
      const Feeds feeds = runs[i].read(part, whole);
      if (i == 0) require_all_inputs(part, feeds);
      set_progress("running");
      feed(session, feeds);
      check(session.run());
    }
    for (std::size_t i = 0; i < model.outputs().size(); ++i) {
      const Feed result = result_of(session, i);
      if (result.is_tensor() || (result.sequence && !result.sequence->empty())) continue;
      report("note", "output " + in_quotes(model.outputs()[i].name) + " holds no tensor");
    }
    return named_outputs(session);
  }

  bool saves_one_output() const { return has_extension(out_, ".npy") || has_extension(out_, ".png"); }
  bool saves_to_folder() const { return !out_.empty() && !saves_one_output() && !has_extension(out_, ".npz"); }

  void save(const Outputs& outputs) const {
    set_progress("saving");
    if (saves_to_folder()) make_folder(out_);
    if (inputs_.writes_image) {
      inputs_.image.write_tensor(out_, outputs[0]);
    } else if (!saves_to_folder()) {
      check(write_tensors(out_, without_repeats(outputs)));
    } else if (format_ == "pb") {
      write_pb_files(out_, outputs);
    } else {
      write_npy_files(out_, without_repeats(outputs));
    }
  }

  InputArguments inputs_;
  std::string out_;
  std::string format_ = "npy";
  int top_ = 0;
  std::string labels_path_;
  RuntimeFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace minirt::cli
