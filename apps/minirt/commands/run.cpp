// minirt run
#include <algorithm>

#include "command.h"
#include "minirt/tensor_file.hpp"
#include "support/inputs.h"
#include "support/paths.h"
#include "support/runtime_flags.h"
#include "support/tensors.h"
#include "support/text.h"

namespace minirt::cli {
namespace {

using Outputs = std::vector<NamedTensor>;

void print_outputs(const Outputs& outputs) {
  constexpr std::size_t kLeading = 10;
  for (const auto& [name, tensor] : outputs) {
    print(printable(name) + ": " + format_type(tensor) + "\n");
    std::vector<std::string> values;
    for (std::size_t i = 0; i < std::min(tensor.size(), kLeading); ++i) values.push_back(format_element(tensor, i));
    if (tensor.size() > kLeading) values.emplace_back("...");
    if (!values.empty()) print("  " + join(values, ", ") + "\n");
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
    declare_model_and_inputs(options, model_path_, inputs_);
    options.text("-o", "OUT", out_, "Save to an .npy file (one output), an .npz file (all), or else a folder");
    options.choice("--format", {"npy", "pb"}, format_, "What a folder gets: NAME.npy (the default) or output_K.pb");
    options.list("--output", "TENSOR", flags_.model.outputs, "Compute this tensor instead of the model's outputs");
    flags_.declare(options);
    options.example("minirt run model.onnx input.npy");
    options.example("minirt run model.onnx image=cat.npy mask=mask.npy -o results.npz");
  }

  int run() override {
    if (format_ == "pb" && !saves_to_folder()) fail_usage("--format pb needs -o with a folder");
    const Model model = unwrap(Model::load(model_path_, flags_.model));
    if (has_extension(out_, ".npy") && model.outputs().size() != 1) {
      fail(out_ + " takes one output, but there are " + std::to_string(model.outputs().size()) +
           "; save to an .npz file or a folder, or pick one with --output");
    }
    Feeds feeds = read_inputs(model, inputs_);
    // A tensor that was asked for may not depend on every input.
    if (flags_.model.outputs.empty()) require_all_inputs(model, feeds);
    adapt_inputs(model, feeds);

    Session session = unwrap(Session::create(model, flags_.session));
    feed(session, feeds);
    check(session.run());

    Outputs outputs;
    for (const Tensor& tensor : session.outputs()) outputs.push_back({model.outputs()[outputs.size()].name, tensor});
    deliver(outputs);
    return kSuccess;
  }

 private:
  bool saves_to_folder() const { return !out_.empty() && !has_extension(out_, ".npy") && !has_extension(out_, ".npz"); }

  void deliver(const Outputs& outputs) const {
    if (saves_to_folder()) make_folder(out_);
    if (out_.empty()) {
      print_outputs(outputs);
    } else if (!saves_to_folder()) {
      check(write_tensors(out_, without_repeats(outputs)));
    } else if (format_ == "pb") {
      write_pb_files(out_, outputs);
    } else {
      write_npy_files(out_, without_repeats(outputs));
    }
  }

  std::string model_path_;
  std::vector<std::string> inputs_;
  std::string out_;
  std::string format_ = "npy";
  RuntimeFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace minirt::cli
