// Times our convolutions and matrix products beside oneDNN's, on each distinct layer of the given models.
//
//   bench_layers [--threads N] [--turns N] [--isa NAME] [--no-winograd] MODEL...
//
// The two providers run each whole model in turns, so a layer finds the caches as it does in use. A layer's time covers
// only its product kernel: oneDNN is not charged for the copies and the unfused activations that it needs. The last
// column is our time over oneDNN's, and a mark means over 1.1. A machine's speed drifts, so that ratio is taken within
// each turn. Where a Session's memory happens to lie moves a layer's time by up to a quarter, so the turns go through
// several Sessions. All figures are medians over the turns.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "minirt/graph.hpp"
#include "minirt/minirt.hpp"

namespace minirt {
namespace {

constexpr double kSlow = 1.1;
constexpr int kTurnsPerSession = 5;
// Long enough for the other provider's threads to stop spinning.
constexpr std::chrono::milliseconds kWarmUp{30};

template <typename T>
T checked(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

struct Settings {
  int threads = 1;
  int turns = 45;
  std::string isa;
  bool allow_winograd = true;
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

struct Timing {
  PlanStep step;
  /// In each turn.
  std::vector<double> milliseconds;

  void add(const Timing& other) {
    std::ranges::transform(milliseconds, other.milliseconds, milliseconds.begin(), std::plus());
  }
};

/// One provider's Sessions of a model, and the times of its products.
class Contender {
 public:
  Contender(const std::string& path, Provider provider, const Settings& settings)
      : model_(checked(Model::load(path, options_for(provider, settings)))), threads_(settings.threads) {
    std::minstd_rand random(1);
    for (const TensorInfo& info : model_.inputs()) {
      if (info.has_default) continue;
      Shape shape = info.shape.value_or(Shape{});
      std::ranges::replace(shape, -1, 1);
      Tensor input = checked(Tensor::zeros(info.dtype, shape));
      if (auto* values = input.data<float>()) {
        std::generate_n(values, input.size(), [&] { return std::uniform_real_distribution<float>(-1, 1)(random); });
      }
      inputs_.push_back(input);
    }
  }

  void take_turn() {
    if (turns_++ % kTurnsPerSession == 0) {
      sessions_.push_back(checked(Session::create(model_, {.threads = threads_, .profile = true})));
    }
    Session& session = sessions_.back();
    const auto warm = std::chrono::steady_clock::now() + kWarmUp;
    while (std::chrono::steady_clock::now() < warm) checked(session.run(inputs_));
    checked(session.run(inputs_));
    std::set<std::string> seen;
    for (const PlanStep& step : checked(session.plan()).steps) {
      const bool is_product = step.kernel.starts_with("conv_") || step.kernel.starts_with("matmul_");
      if (!is_product || !seen.insert(step.node).second) continue;
      timings_.try_emplace(step.node, Timing{step, {}}).first->second.milliseconds.push_back(step.milliseconds);
    }
  }

  /// Null unless the node is a product.
  const Timing* timing(const std::string& node) const { return timings_.contains(node) ? &timings_.at(node) : nullptr; }

 private:
  static ModelOptions options_for(Provider provider, const Settings& settings) {
    // These passes join layers, which could then not be timed one by one.
    return {.provider = provider,
            .isa = settings.isa,
            .skipped_passes = {"chain_convolutions", "fuse_attention", "fuse_channel_gate"},
            .allow_winograd = settings.allow_winograd};
  }

  Model model_;
  int threads_;
  int turns_ = 0;
  // The earlier ones are kept, or the next would be given their memory.
  std::vector<Session> sessions_;
  std::vector<Tensor> inputs_;
  std::map<std::string, Timing> timings_;
};

std::string spelled(const Shape& shape) {
  std::string text;
  for (const std::int64_t size : shape) text += (text.empty() ? "" : "x") + std::to_string(size);
  return text;
}

/// The shapes of both factors and of the result, which between them imply the strides and the groups.
std::string describe(const NodeInfo& node, const PlanStep& step) {
  const auto shape_of = [&](int input) { return spelled(node.inputs[input].shape.value_or(Shape{})); };
  return shape_of(0) + " * " + shape_of(1) + " = " + spelled(step.output_shape) + " " + step.operation;
}

struct Layer {
  std::string description;
  Timing ours;
  Timing theirs;

  double ratio() const {
    std::vector<double> ratios(ours.milliseconds.size());
    std::ranges::transform(ours.milliseconds, theirs.milliseconds, ratios.begin(), std::divides());
    return median(ratios);
  }
};

/// In the model's order. Layers that are alike are added up.
std::vector<Layer> time_layers(const std::string& path, const Settings& settings) {
  Contender ours(path, Provider::Builtin, settings);
  Contender theirs(path, Provider::Dnnl, settings);
  for (int turn = 0; turn < settings.turns; ++turn) {
    ours.take_turn();
    theirs.take_turn();
  }

  std::vector<Layer> layers;
  for (const NodeInfo& node : checked(Graph::load(path)).nodes()) {
    const std::string& name = node.name.empty() ? node.outputs.front().name : node.name;
    const Timing* our_time = ours.timing(name);
    const Timing* their_time = theirs.timing(name);
    if (our_time == nullptr || their_time == nullptr || their_time->step.kernel.find("_dnnl_") == std::string::npos) {
      continue;
    }
    const std::string description = describe(node, our_time->step);
    const auto alike = std::ranges::find(layers, description, &Layer::description);
    if (alike == layers.end()) {
      layers.push_back({description, *our_time, *their_time});
    } else {
      alike->ours.add(*our_time);
      alike->theirs.add(*their_time);
    }
  }
  return layers;
}

void run(const std::vector<std::string>& arguments) {
  Settings settings;
  std::vector<std::string> paths;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (arguments[index] == "--threads") {
      settings.threads = std::stoi(arguments.at(++index));
    } else if (arguments[index] == "--turns") {
      settings.turns = std::max(std::stoi(arguments.at(++index)), 1);
    } else if (arguments[index] == "--isa") {
      settings.isa = arguments.at(++index);
    } else if (arguments[index] == "--no-winograd") {
      settings.allow_winograd = false;
    } else {
      paths.push_back(arguments[index]);
    }
  }
  if (paths.empty()) {
    throw std::runtime_error("usage: bench_layers [--threads N] [--turns N] [--isa NAME] [--no-winograd] MODEL...");
  }

  int count = 0;
  int slow = 0;
  for (const std::string& path : paths) {
    std::printf("%s\n", path.c_str());
    for (const Layer& layer : time_layers(path, settings)) {
      const auto& [description, ours, theirs] = layer;
      const double ratio = layer.ratio();
      std::printf("  %-66s %-22s %8.1f us  %-30s %8.1f us  %.2f%s\n", description.c_str(), ours.step.kernel.c_str(),
                  1e3 * median(ours.milliseconds), theirs.step.kernel.c_str(), 1e3 * median(theirs.milliseconds), ratio,
                  ratio > kSlow ? " !" : "");
      ++count;
      slow += ratio > kSlow ? 1 : 0;
    }
  }
  std::printf("%d of %d layers take over %.1f times as long as oneDNN's\n", slow, count, kSlow);
}

}  // namespace
}  // namespace minirt

int main(int argc, char** argv) {
  try {
    minirt::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
