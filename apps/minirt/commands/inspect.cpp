// minirt inspect
#include "command.h"
#include "support/inputs.h"
#include "support/json.h"
#include "support/plan_report.h"
#include "support/runtime_flags.h"
#include "support/table.h"
#include "support/tensors.h"
#include "support/text.h"

namespace minirt::cli {
namespace {

std::string tensors_text(const std::vector<TensorInfo>& tensors) {
  Table table("lll");
  for (const TensorInfo& info : tensors) {
    table.add({info.name, format_type(info), info.has_default ? "has a default" : ""});
  }
  return table.text("  ");
}

/// An open dimension is its name, or null if it has none.
Json shape_json(const TensorInfo& info) {
  if (!info.shape) return {};
  std::vector<Json> dims(info.shape->begin(), info.shape->end());
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if ((*info.shape)[axis] >= 0) continue;
    const bool named = axis < info.dimension_names.size() && !info.dimension_names[axis].empty();
    dims[axis] = named ? Json(info.dimension_names[axis]) : Json();
  }
  return Json::array(dims);
}

Json tensors_json(const std::vector<TensorInfo>& tensors) {
  std::vector<Json> items;
  for (const TensorInfo& info : tensors) {
    Json::Members members{{"name", info.name}, {"dtype", dtype_name(info.dtype)}, {"shape", shape_json(info)}};
    if (info.has_default) members.emplace_back("has_default", true);
    items.push_back(Json::object(members));
  }
  return Json::array(items);
}

class InspectCommand : public Command {
 public:
  void declare(Options& options) override {
    declare_model_and_inputs(options, model_path_, inputs_);
    options.flag("--json", json_, "Print one JSON object");
    options.flag("--plan", plan_, "Also run it once, on made-up inputs where none are given, and list the steps");
    flags_.declare(options);
    options.example("minirt inspect model.onnx");
    options.example("minirt inspect model.onnx --plan --shape image=1x3x224x224");
  }

  int run() override {
    const Model model = unwrap(Model::load(model_path_, flags_.model));
    if (json_) {
      Json::Members members{{"inputs", tensors_json(model.inputs())}, {"outputs", tensors_json(model.outputs())}};
      if (plan_) members.emplace_back("plan", plan_json(plan_of(model), false));
      print(Json::object(members).text() + "\n");
    } else {
      print("inputs:\n" + tensors_text(model.inputs()) + "outputs:\n" + tensors_text(model.outputs()));
      if (plan_) print(plan_text(plan_of(model), false));
    }
    return kSuccess;
  }

 private:
  Plan plan_of(const Model& model) const {
    Feeds feeds = read_inputs(model, inputs_);
    adapt_inputs(model, feeds);
    make_up_inputs(model, feeds);
    Session session = unwrap(Session::create(model, flags_.session));
    feed(session, feeds);
    check(session.run());
    return unwrap(session.plan());
  }

  std::string model_path_;
  std::vector<std::string> inputs_;
  bool json_ = false;
  bool plan_ = false;
  RuntimeFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace minirt::cli
