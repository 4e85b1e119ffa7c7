// Times our convolutions and matrix products beside oneDNN's, on each distinct layer of the given models.
//
//   bench_layers [--threads N] [--no-winograd] MODEL...
//
// The two providers run each whole model in turns, so a layer finds the caches as it does in use. A layer's time is
// the best of those runs, and covers only its product kernel: oneDNN is not charged for the copies and the unfused
// activations that it needs. The last column is our time over oneDNN's, and a mark means over 1.1.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "minirt/graph.hpp"
#include "minirt/minirt.hpp"

namespace minirt {
namespace {

constexpr double kSlow = 1.1;

template <typename T>
T checked(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

struct Settings {
  int threads = 1;
  bool allow_winograd = true;
};

/// One provider's Session of a model, and the best time so far of each of its products.
class Contender {
 public:
  Contender(const std::string& path, Provider provider, const Settings& settings)
      : session_(checked(Session::create(checked(Model::load(path, options_for(provider, settings))),
                                         {.threads = settings.threads, .profile = true}))) {
    std::minstd_rand random(1);
    for (const TensorInfo& info : session_.model().inputs()) {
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

  /// The first run gives the other provider's threads time to stop spinning.
  void take_turn() {
    for (int run = 0; run < 3; ++run) {
      checked(session_.run(inputs_));
      for (const PlanStep& step : checked(session_.plan()).steps) {
        if (!step.kernel.starts_with("conv_") && !step.kernel.starts_with("matmul_")) continue;
        PlanStep& best = best_.try_emplace(step.node, step).first->second;
        best.milliseconds = std::min(best.milliseconds, step.milliseconds);
      }
    }
  }

  /// Null unless the node is a product.
  const PlanStep* best(const std::string& node) const { return best_.contains(node) ? &best_.at(node) : nullptr; }

 private:
  static ModelOptions options_for(Provider provider, const Settings& settings) {
    // These passes join layers, which could then not be timed one by one.
    return {.provider = provider,
            .skipped_passes = {"chain_convolutions", "fuse_attention", "fuse_channel_gate"},
            .allow_winograd = settings.allow_winograd};
  }

  Session session_;
  std::vector<Tensor> inputs_;
  std::map<std::string, PlanStep> best_;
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
  PlanStep ours;
  PlanStep theirs;
};

/// In the model's order. Layers that are alike are added up.
std::vector<Layer> time_layers(const std::string& path, const Settings& settings) {
  using Clock = std::chrono::steady_clock;
  Contender ours(path, Provider::Builtin, settings);
  Contender theirs(path, Provider::Dnnl, settings);
  const auto deadline = Clock::now() + std::chrono::seconds(1);
  for (int turn = 0; turn < 3 || Clock::now() < deadline; ++turn) {
    ours.take_turn();
    theirs.take_turn();
  }

  std::vector<Layer> layers;
  for (const NodeInfo& node : checked(Graph::load(path)).nodes()) {
    const std::string& name = node.name.empty() ? node.outputs.front().name : node.name;
    const PlanStep* our_step = ours.best(name);
    const PlanStep* their_step = theirs.best(name);
    if (our_step == nullptr || their_step == nullptr || their_step->kernel.find("_dnnl_") == std::string::npos)
      continue;
    const std::string description = describe(node, *our_step);
    const auto alike = std::ranges::find(layers, description, &Layer::description);
    if (alike == layers.end()) {
      layers.push_back({description, *our_step, *their_step});
    } else {
      alike->ours.milliseconds += our_step->milliseconds;
      alike->theirs.milliseconds += their_step->milliseconds;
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
    } else if (arguments[index] == "--no-winograd") {
      settings.allow_winograd = false;
    } else {
      paths.push_back(arguments[index]);
    }
  }
  if (paths.empty()) throw std::runtime_error("usage: bench_layers [--threads N] [--no-winograd] MODEL...");

  int count = 0;
  int slow = 0;
  for (const std::string& path : paths) {
    std::printf("%s\n", path.c_str());
    for (const auto& [description, ours, theirs] : time_layers(path, settings)) {
      const double ratio = ours.milliseconds / theirs.milliseconds;
      std::printf("  %-66s %-22s %8.1f us  %-30s %8.1f us  %.2f%s\n", description.c_str(), ours.kernel.c_str(),
                  1e3 * ours.milliseconds, theirs.kernel.c_str(), 1e3 * theirs.milliseconds, ratio,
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
