// minirt verify
#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "arguments/runtime_flags.h"
#include "command.h"
#include "graphs/half_range.h"
#include "graphs/nodes.h"
#include "graphs/probe.h"
#include "inputs/inputs.h"
#include "minirt/library.hpp"
#include "reports/comparison_report.h"
#include "tensors/tensors.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

using Names = std::vector<std::string>;

constexpr double kHalfPrecisionTolerance = 1e-2;

bool has_nan(const NamedTensor& named) {
  for (std::size_t i = 0; is_floating(named.tensor.dtype()) && i < named.tensor.size(); ++i) {
    if (std::isnan(element(named.tensor, i))) return true;
  }
  return false;
}

bool computes_in_half(const PlanStep& step) {
  return step.flops > 0 && (step.input_dtype == DType::Float16 || step.output_dtype == DType::Float16);
}

double largest_error(const Tensor& got, const Tensor& expected) {
  return unwrap(compare_tensors(got, expected)).largest_error;
}

bool is_within_a_step(const Tensor& got, const Tensor& expected) {
  return (got.dtype() == DType::Int8 || got.dtype() == DType::UInt8) && got.dtype() == expected.dtype() &&
         got.shape() == expected.shape() && largest_error(got, expected) <= 1;
}

ModelOptions on_plain_loops(ModelOptions options) {
  options.device = Device::Cpu;
  options.precision = Precision::Float32;
  options.keep_fp32.clear();
  options.provider = Provider::Builtin;
  options.isa = "reference";
  options.allow_winograd = false;
  return options;
}

void require_tensors(const std::vector<TensorInfo>& infos) {
  const auto other = std::ranges::find_if_not(infos, is_plain_tensor);
  if (other == infos.end()) return;
  fail("verify compares tensors, but " + in_quotes(other->name) + " is " + format_type(*other) +
       "; `minirt test` checks such a model");
}

class VerifyCommand : public Command {
 public:
  void declare(Options& options) override {
    options.real("--tolerance", tolerance_,
                 "The error allowed, as a share of a tensor's largest value (default: 1e-4, or 1e-2 for fp16)");
    options.value("--against", "OTHER.onnx", "Compare with that model, and not with this one on the plain loops",
                  [this](const std::string& given) { against_ = given; });
    inputs_.declare(options);
    flags_.declare(options);
    options.example("minirt verify model.onnx input.npy");
    options.example("minirt verify model.onnx --device cuda --precision fp16");
    options.example("minirt verify quantized.onnx photo.jpg --against model.onnx --tolerance 0.05");
  }

  int run() override { return against_ ? run_against(*against_) : run_alone(); }

 private:
  int run_against(const std::string& other) {
    CompareOptions options{flags_.model, options_for(other), flags_.session.options};
    // A shape may be meant for the other file alone. One that neither has an input for stays, to be refused.
    const std::vector<NamedShape> own_shapes = options_for(inputs_.model_path).input_shapes;
    std::erase_if(options.model.input_shapes, [&](const NamedShape& shape) {
      return std::ranges::count(own_shapes, shape.name, &NamedShape::name) == 0 &&
             std::ranges::count(options.reference.input_shapes, shape.name, &NamedShape::name) > 0;
    });
    const Model model = unwrap(Model::load(inputs_.model_path, options.model));
    const Model reference = unwrap(Model::load(other, options.reference));
    for (const Model* each : {&model, &reference}) {
      require_tensors(each->inputs());
      require_tensors(each->outputs());
    }
    // A model that was cut from the other takes its inputs from there.
    const Model& whole = starts_inside(model, other) ? reference : model;
    is_half_ = std::ranges::any_of(observe_first(whole).plan.steps, computes_in_half);
    std::vector<NamedTensor> inputs;
    for (std::size_t i = 0; i < feeds_.size(); ++i) {
      if (feeds_[i].is_tensor()) inputs.push_back({whole.inputs()[i].name, feeds_[i].tensor});
    }
    options.tolerance = settled_tolerance();
    options.model.log = options.reference.log = nullptr;
    const ModelComparison comparison = unwrap(compare_models(inputs_.model_path, other, inputs, options));
    print(comparison_report(comparison, inputs_.model_path, other));
    return comparison.agrees() ? kSuccess : kFailed;
  }

  /// The flags, without the inputs and nodes that the model at `path` lacks.
  ModelOptions options_for(const std::string& path) const {
    ModelOptions options = flags_.model;
    options.input_shapes.clear();
    const Graph graph = unwrap(Graph::load(path, options));
    for (const NamedShape& shape : flags_.model.input_shapes) {
      if (std::ranges::count(graph.inputs(), shape.name, &GraphTensor::name) > 0) options.input_shapes.push_back(shape);
    }
    const std::set<std::string> names = node_names(graph);
    std::erase_if(options.keep_fp32, [&](const std::string& name) { return !names.contains(name); });
    return options;
  }

  bool starts_inside(const Model& model, const std::string& other) const {
    const Timeline timeline(unwrap(Graph::load(other, options_for(other))));
    return std::ranges::any_of(model.inputs(), [&](const TensorInfo& input) {
      return !input.has_default && timeline.producer(input.name) != nullptr;
    });
  }

  double settled_tolerance() const {
    if (tolerance_ >= 0) return tolerance_;
    return is_half_ ? kHalfPrecisionTolerance : kDefaultTolerance;
  }

  int run_alone() {
    const Model model = unwrap(Model::load(inputs_.model_path, flags_.model));
    require_tensors(model.inputs());
    require_tensors(model.outputs());
    const Observation configured = observe_first(model);
    is_half_ = std::ranges::any_of(configured.plan.steps, computes_in_half);
    tolerance_ = settled_tolerance();
    for (const TensorInfo& input : model.inputs()) input_names_.push_back(input.name);
    for (const NamedTensor& output : configured.tensors) output_names_.push_back(output.name);

    // The model is loaded many times from here on, and has had its say.
    flags_.model.log = nullptr;
    const Timeline timeline(unwrap(Graph::load(inputs_.model_path, flags_.model)));
    run_reference(timeline);

    const bool differs = !print_outputs(configured);
    if (differs && !explain_range(timeline)) explain_difference(timeline, configured);
    const bool gives_nan = std::ranges::any_of(configured.tensors, has_nan);
    explain_nan(timeline, gives_nan);
    if (!differs && !gives_nan) print("verified against the unoptimized graph on the plain loops\n");
    return differs || gives_nan ? kFailed : kSuccess;
  }

  struct Difference {
    std::string tensor;
    std::string how;
    Plan plan;
    /// Whether it holds bytes, none of which is more than 1 from the reference's.
    bool is_within_a_step;
  };

  /// Also settles the feeds, with the state that carried inputs start from.
  Observation observe_first(const Model& model) {
    const Inputs inputs = flags_.session.inputs_of(model);
    Observation seen;
    feeds_ = inputs_.read_or_make_up(inputs, [&](const Feeds& fed) { seen = observe(model, flags_.session, fed); });
    Session session = flags_.session.open(model);
    feed(session, feeds_);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].is_carried) feeds_[i].tensor = unwrap(session.state(i));
    }
    flags_.session.carries.clear();
    return seen;
  }

  Names with_outputs(Names tensors) const {
    for (const std::string& output : output_names_) {
      if (std::ranges::find(tensors, output) == tensors.end()) tensors.push_back(output);
    }
    return tensors;
  }

  /// The outputs are computed too, since what reads a tensor decides how it may be computed.
  Observation observe_at(const Names& tensors, ModelOptions options) const {
    options.outputs = with_outputs(tensors);
    Observation seen = observe(unwrap(Model::load(inputs_.model_path, options)), flags_.session, feeds_);
    seen.tensors.resize(tensors.size());
    return seen;
  }

  void run_reference(const Timeline& timeline) {
    ModelOptions options = on_plain_loops(flags_.model);
    options.optimize = false;
    reference_ = observe_at(with_outputs(timeline.tensors()), options).tensors;
  }

  const Tensor& expected(const std::string& name) const {
    return std::ranges::find(reference_, name, &NamedTensor::name)->tensor;
  }

  /// Returns whether all agree.
  bool print_outputs(const Observation& configured) const {
    bool all_agree = true;
    for (const auto& [name, tensor] : configured.tensors) {
      const std::optional<std::string> how = difference(tensor, expected(name), tolerance_);
      const std::string verdict = how ? *how : format("agrees, within %.2g", largest_error(tensor, expected(name)));
      print(printable(name) + ": " + format_type(tensor) + ": " + verdict + "\n");
      all_agree &= !how;
    }
    return all_agree;
  }

  std::optional<Difference> first_difference(const Observation& seen) const {
    for (const auto& [name, tensor] : seen.tensors) {
      if (const auto how = difference(tensor, expected(name), tolerance_)) {
        return Difference{name, *how, seen.plan, is_within_a_step(tensor, expected(name))};
      }
    }
    return std::nullopt;
  }

  std::optional<Difference> first_difference(const Names& tensors, const ModelOptions& options) const {
    return tensors.empty() ? std::nullopt : first_difference(observe_at(tensors, options));
  }

  bool agrees_keeping(const Names& nodes, const Names& tensors) const {
    ModelOptions options = flags_.model;
    options.keep_fp32.insert(options.keep_fp32.end(), nodes.begin(), nodes.end());
    return !first_difference(tensors, options);
  }

  /// Returns whether the range of float16 is what makes the outputs differ.
  bool explain_range(const Timeline& timeline) const {
    if (!is_half_) return false;
    std::vector<NamedTensor> tensors = reference_;
    for (std::size_t i = 0; i < feeds_.size(); ++i) tensors.push_back({input_names_[i], feeds_[i].tensor});
    const std::optional<RangeFault> fault =
        find_range_fault(timeline, tensors, [&](const Names& nodes) { return agrees_keeping(nodes, output_names_); });
    if (!fault) return false;
    Names kept = flags_.model.keep_fp32;
    kept.insert(kept.end(), fault->nodes.begin(), fault->nodes.end());
    print("first tensor out of range: " + describe_tensor(timeline, fault->tensor) +
          format(", whose largest element is %.5g\n", fault->largest));
    print("cause: float16 holds 6.1e-05 to 65504; the outputs agree with --keep-fp32 " + printable(join(kept, ",")) +
          "\n");
    return true;
  }

  bool is_mended_by_float32(const Names& tensors, const Timeline& timeline) const {
    Names all;
    for (std::size_t index = 0; index < timeline.size(); ++index) all.push_back(name_to_keep(timeline.node(index)));
    return is_half_ && agrees_keeping(all, tensors);
  }

  /// Exposing every tensor at once would switch off the fusions, one of which may be at fault. So ever shorter
  /// beginnings of the graph are run instead.
  void explain_difference(const Timeline& timeline, const Observation& configured) const {
    Difference first = *first_difference(configured);
    Names tensors = output_names_;
    bisect(timeline.size(), [&](std::size_t count) {
      const Names frontier = timeline.frontier(count);
      std::optional<Difference> found = first_difference(frontier, flags_.model);
      if (!found) return false;
      first = std::move(*found);
      tensors = frontier;
      return true;
    });
    print("first difference: " + describe_tensor(timeline, first.tensor) + ": " + first.how + "\n");
    print("cause: " + cause_of(first, tensors, timeline) + "\n");
  }

  std::string cause_of(const Difference& first, const Names& tensors, const Timeline& timeline) const {
    const NodeInfo* node = timeline.producer(first.tensor);
    if (first.is_within_a_step && node != nullptr && node->op_type == "QuantizeLinear") {
      return "probably rounding, since no element is more than one step off; later layers spread such steps, which "
             "--tolerance 0.02 allows for";
    }
    if (is_mended_by_float32(tensors, timeline)) {
      return "rounding to float16, since the same kernels agree in float32; name the nodes up to there in --keep-fp32";
    }
    if (!first_difference(tensors, on_plain_loops(flags_.model))) return kernel_at_fault(first, timeline);
    // Passes are dropped from the last one backwards, since early ones merely enable those that follow.
    const Names passes = load_time_passes();
    const auto agrees_without_last = [&](std::size_t count) {
      ModelOptions options = on_plain_loops(flags_.model);
      options.skipped_passes.insert(options.skipped_passes.end(), passes.end() - count, passes.end());
      return !first_difference(tensors, options);
    };
    if (!flags_.model.optimize || !agrees_without_last(passes.size())) {
      return "no pass and no kernel: the node gives other results each time, as a random generator without a seed does";
    }
    return "the pass " + passes[passes.size() - bisect(passes.size(), agrees_without_last)] + "; --skip leaves it out";
  }

  /// Whether `tensor` differs if the first `count` nodes run as configured, and the others on the plain loops.
  bool differs_after(std::size_t count, const std::string& tensor, const Timeline& timeline) const {
    const Names frontier = timeline.frontier(count);
    if (frontier.empty()) return false;
    std::vector<NamedTensor> known = observe_at(frontier, flags_.model).tensors;
    for (std::size_t input = 0; input < feeds_.size(); ++input)
      known.push_back({input_names_[input], feeds_[input].tensor});

    Graph rest = unwrap(Graph::load(inputs_.model_path, flags_.model));
    check(rest.set_outputs({tensor}));
    check(rest.set_inputs(frontier));
    ModelOptions options = on_plain_loops(flags_.model);
    options.optimize = false;
    options.outputs.clear();
    options.input_shapes.clear();
    const Model model = unwrap(rest.to_model(options));
    Feeds feeds;
    for (const TensorInfo& input : model.inputs()) {
      feeds.push_back({std::ranges::find(known, input.name, &NamedTensor::name)->tensor});
    }
    return difference(observe(model, flags_.session, feeds).tensors.front().tensor, expected(tensor), tolerance_)
        .has_value();
  }

  /// A comparison or a square root can be right itself, and magnify an earlier error that is within the tolerance.
  std::string kernel_at_fault(const Difference& first, const Timeline& timeline) const {
    const auto differs = [&](std::size_t count) { return differs_after(count, first.tensor, timeline); };
    const std::size_t before = timeline.producer(first.tensor) != nullptr ? timeline.nodes_before(first.tensor) : 0;
    if (!differs(before)) {
      return "the kernel, since the plain loops agree: " + timeline.kernels_behind(first.tensor, first.plan);
    }
    const std::size_t count = bisect(before, differs);
    const NodeInfo& node = timeline.node(count - 1);
    const Plan plan = observe_at(timeline.frontier(count), flags_.model).plan;
    return "the kernel of " + describe(node) +
           ", whose small error grows there: " + timeline.kernels_behind(&node, plan);
  }

  /// A NaN that the reference lacks is a difference, and has been explained as one.
  void explain_nan(const Timeline& timeline, bool reaches_outputs) const {
    const auto first = std::ranges::find_if(reference_, has_nan);
    if (first == reference_.end()) return;
    print("first NaN: " + describe_tensor(timeline, first->name) + (reaches_outputs ? "" : "; no output has one") +
          "\n");
    const bool was_fed = std::ranges::any_of(feeds_, [](const Feed& input) { return has_nan({"", input.tensor}); });
    const std::string cause = was_fed ? "an input holds NaN" : "the model or its input, since the plain loops give it";
    // In the whole graph, the node may be fused into a later one.
    const Plan plan = observe_at({first->name}, flags_.model).plan;
    print("cause: " + cause + "; the kernel is " + timeline.kernels_behind(first->name, plan) + "\n");
  }

  static std::string describe_tensor(const Timeline& timeline, const std::string& name) {
    const NodeInfo* node = timeline.producer(name);
    return "tensor " + in_quotes(name) + (node != nullptr ? " of " + describe(*node) : "");
  }

  InputArguments inputs_;
  std::optional<std::string> against_;
  /// Negative until it is given.
  double tolerance_ = -1;
  /// Whether any step computes on float16.
  bool is_half_ = false;
  RuntimeFlags flags_;
  Feeds feeds_;
  Names input_names_;
  Names output_names_;
  /// Every tensor of the unoptimized graph on the plain loops, in the order in which they are computed.
  std::vector<NamedTensor> reference_;
};

}  // namespace

std::unique_ptr<Command> make_verify_command() { return std::make_unique<VerifyCommand>(); }

}  // namespace minirt::cli
