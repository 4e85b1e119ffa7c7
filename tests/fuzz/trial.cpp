#include "fuzz/trial.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <future>
#include <limits>

#include "fuzz/harness.h"
#include "ir/dtype.h"
#include "support/numbers.h"

namespace minirt::fuzz {
namespace {

/// A loop may be endless, and is cancelled after this.
constexpr std::chrono::milliseconds kLoopTime{10};
/// Beyond this, a square or a sum may overflow in one order of computing and not in another.
constexpr double kLargestTame = 1e9;
constexpr int kNoisyRuns = 24;

bool has_node(const ir::Graph& graph, bool (*test)(const ir::Node&)) {
  return std::ranges::any_of(graph.nodes(), [&](const ir::Node& node) {
    return test(node) || std::ranges::any_of(node.subgraphs(),
                                             [&](const ir::Subgraph& inner) { return has_node(*inner.graph, test); });
  });
}

bool has_subgraphs(const ir::Model& model) {
  return !model.functions.empty() ||
         has_node(*model.graph, [](const ir::Node& node) { return !node.subgraphs().empty(); });
}

bool is_random(const ir::Node& node) {
  return node.op_type.starts_with("Random") || node.is("Bernoulli") || node.is("Multinomial") ||
         (node.is("Dropout") && node.input(2) != nullptr);
}

/// It lets a product round its activations to bytes.
bool asks_for_bytes(const ir::Node& node) { return node.attributes.has("accuracy_level"); }

/// It may compute integers in float32, and round them.
bool interpolates(const ir::Node& node) {
  return (node.is("Resize") || node.is("Upsample")) && node.attributes.get_string("mode", "nearest") != "nearest";
}

bool looks_for_ties(const ir::Node& node) { return node.is("Unique") || node.is("NonZero"); }

/// The relative error of one rounding.
double precision_of(DType dtype) {
  if (dtype == DType::BFloat16) return 0x1p-8;
  return dtype == DType::Float16 ? 0x1p-11 : 0x1p-24;
}

/// Floating-point elements may be off by `slack`, and by `tolerance` times their size. Integers may not, unless they
/// are rounded, which allows them a step more.
std::string first_difference(const Tensors& got, const Tensors& expected, double tolerance, double slack,
                             bool are_rounded = false) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (got[i].dtype() != expected[i].dtype() || got[i].shape() != expected[i].shape()) {
      return ir::text("output ", i, " is ", got[i].dtype(), std::span(got[i].shape()), ", expected ",
                      expected[i].dtype(), std::span(expected[i].shape()));
    }
    if (got[i].dtype() == DType::Undefined || Internals::to_ir(got[i]) == Internals::to_ir(expected[i])) continue;
    const int step = ir::kFloats.contains(got[i].dtype()) ? 0 : 1;
    if (step > 0 && !are_rounded) return ir::text("the integers of output ", i, " differ");
    const std::vector<double> ours = Internals::to_ir(got[i]).to_doubles();
    const std::vector<double> theirs = Internals::to_ir(expected[i]).to_doubles();
    for (std::size_t at = 0; at < ours.size(); ++at) {
      if (ours[at] == theirs[at] || (std::isnan(ours[at]) && std::isnan(theirs[at]))) continue;
      if (std::isfinite(theirs[at]) &&
          std::abs(ours[at] - theirs[at]) <= step + slack + (tolerance * std::abs(theirs[at]))) {
        continue;
      }
      return ir::text("element ", at, " of output ", i, " is ", ours[at], ", expected ", theirs[at]);
    }
  }
  return {};
}

/// Of all the floating-point numbers that a run meets.
struct Magnitudes {
  /// Infinite if there is a NaN too, or a denormal, which products flush to zero.
  double largest = 0;
  double coarsest_precision = precision_of(DType::Float32);
  /// Of each of the main graph's values, in their order.
  std::vector<DType> dtypes;

  void add(double number) {
    const bool is_denormal = number != 0 && std::abs(number) < std::numeric_limits<float>::min();
    largest = std::isnan(number) || is_denormal ? INFINITY : std::max(largest, std::abs(number));
  }
};

std::optional<Magnitudes> magnitudes_in(ir::Model model, const Tensors& inputs) {
  Magnitudes found;
  std::vector<ir::Value*> values;
  for (ir::Value& value : model.graph->values()) values.push_back(&value);
  model.graph->set_outputs(values);
  for (const ir::Node& node : model.graph->nodes()) {
    for (const ir::Attribute& attribute : node.attributes) {
      for (const float number : attribute.floats) found.add(number);
    }
  }
  if (has_node(*model.graph, asks_for_bytes)) found.coarsest_precision = 0x1p-8;
  const bool rounds_integers = has_node(*model.graph, interpolates);
  const Result<Tensors> tensors = Trial::reference(std::move(model)).run(inputs);
  if (!tensors) return {};
  for (const Tensor& tensor : *tensors) {
    found.dtypes.push_back(tensor.dtype());
    if (!ir::kFloats.contains(tensor.dtype()) && !(rounds_integers && ir::kIntegers.contains(tensor.dtype()))) continue;
    found.coarsest_precision = std::max(found.coarsest_precision, precision_of(tensor.dtype()));
    for (const double number : Internals::to_ir(tensor).to_doubles()) found.add(number);
  }
  return found;
}

/// Noise shows neither of these: it breaks ties but makes none, and it leaves integers alone.
bool passes_on_a_rounding(const ir::Graph& graph, const std::vector<DType>& dtypes) {
  auto dtype = dtypes.begin();
  for (const ir::Value& value : graph.values()) {
    const bool is_real = ir::kFloats.contains(*dtype++);
    if (value.producer() == nullptr) continue;
    for (const ir::Use& use : value.uses()) {
      if (use.node == nullptr) continue;
      if (is_real ? looks_for_ties(*use.node) : interpolates(*value.producer())) return true;
    }
  }
  return false;
}

bool has_wild_number(const Tensor& tensor) {
  const auto is_wild = [](double number) { return !std::isfinite(number); };
  return ir::kFloats.contains(tensor.dtype()) && std::ranges::any_of(Internals::to_ir(tensor).to_doubles(), is_wild);
}

ir::Tensor with_noise(const ir::Tensor& tensor, double size, test::Random& random) {
  if (!ir::kFloats.contains(tensor.dtype()) || tensor.size() == 0 || random.chance(0.3F)) return tensor;
  std::vector<double> numbers = tensor.to_doubles();
  for (double& number : numbers) number *= 1 + (size * random.real());
  return ir::Tensor::from_doubles(tensor.dtype(), tensor.shape(), numbers);
}

/// Noise to one side moves equal elements over a step together, as another rounding of their formula would.
enum class Lean : std::uint8_t { None, Down, Up };

/// What nodes compute gets noise too, since one that saturates would swallow that of its inputs. Each element has
/// its own, which breaks ties.
Result<Tensors> noisy_reference(ir::Model model, Tensors inputs, const std::vector<DType>& dtypes, double size,
                                Lean lean, test::Random& random) {
  ir::Graph& graph = *model.graph;
  auto next = graph.values().begin();
  for (const DType dtype : dtypes) {
    ir::Value& value = *next++;
    if (value.initializer) value.initializer = with_noise(*value.initializer, size, random);
    if (value.producer() == nullptr || !ir::kFloats.contains(dtype)) continue;
    if (random.chance(0.3F)) continue;
    ir::Node& noise = graph.add_node("RandomUniformLike", ir::kLatestOpset, {});
    noise.attributes = {{"low", static_cast<float>(lean == Lean::Up ? 1 : 1 - size)},
                        {"high", static_cast<float>(lean == Lean::Down ? 1 : 1 + size)},
                        {"seed", static_cast<float>(random.integer(0, 1000000))}};
    ir::Node& product = graph.add_node("Mul", ir::kLatestOpset, {noise.add_output("noise")});
    value.replace_uses_with(*product.add_output(value.name));
    noise.set_input(0, &value);
    product.set_input(1, &value);
  }
  graph.sort_topologically();
  for (Tensor& input : inputs) input = Internals::to_public(with_noise(Internals::to_ir(input), size, random));
  return Trial::reference(std::move(model)).run(inputs);
}

}  // namespace

Trial::Trial(ir::Model model, ModelOptions options)
    : may_loop_(!model.functions.empty() ||
                has_node(*model.graph, [](const ir::Node& node) { return node.is("Loop") || node.is("Scan"); })) {
  options.memory_limit = kMemoryLimit;
  const Status loaded = guarded(
      "", [&] { session_ = unwrap(Session::create(Internals::load(std::move(model), options, ""), {.threads = 1})); });
  expect_no_defect(loaded);
  if (!loaded) load_error_ = loaded.error();
}

Result<Tensors> Trial::run(const Tensors& inputs) {
  if (!session_) return load_error_;
  Session& session = *session_;
  auto run = std::async(may_loop_ ? std::launch::async : std::launch::deferred, [&] { return session.run(inputs); });
  while (run.wait_for(kLoopTime) == std::future_status::timeout) session.cancel();
  Result<Tensors> outputs = run.get();
  expect_no_defect(outputs);
  return outputs;
}

std::string departure(const Result<Tensors>& got, const Tensors& expected, const ir::Model& model,
                      const Tensors& inputs) {
  if (has_node(*model.graph, is_random)) return {};
  if (!got) {
    // The optimizer also looks into a branch that the run does not take.
    const ErrorCode code = got.error().code;
    if (code == ErrorCode::OutOfMemory || code == ErrorCode::Cancelled || has_subgraphs(model)) return {};
    // The plain Einsum broadcasts an axis that it sums over, which ONNX does not ask for.
    const auto is_einsum = [](const ir::Node& node) { return node.is("Einsum"); };
    if (has_node(*model.graph, is_einsum) && got.error().message.find("columns meet") != std::string::npos) return {};
    const std::optional<Magnitudes> magnitudes = magnitudes_in(model.clone(), inputs);
    if (magnitudes && magnitudes->largest > kLargestTame) return {};
    return "it fails: " + got.error().message;
  }
  if (got->size() != expected.size()) return "the number of outputs differs";
  if (first_difference(*got, expected, 1e-4, 1e-6).empty()) return {};

  // What a loop without iterations stacks has the shape that inference can prove, and the optimizer proves more.
  const auto is_empty = [](const Tensor& tensor) { return tensor.size() == 0; };
  if (has_subgraphs(model) && std::ranges::any_of(expected, is_empty)) return {};

  // A part of a long product may overflow in one order of its factors, and not in another.
  const auto multiplies_all = [](const ir::Node& node) { return node.is("ReduceProd"); };
  if (has_node(*model.graph, multiplies_all) && std::ranges::any_of(*got, has_wild_number)) return {};

  const std::optional<Magnitudes> magnitudes = magnitudes_in(model.clone(), inputs);
  if (!magnitudes || magnitudes->largest > kLargestTame) return {};
  if (passes_on_a_rounding(*model.graph, magnitudes->dtypes)) return {};
  const double tolerance = std::max(1e-4, 32 * magnitudes->coarsest_precision);
  const double slack = (tolerance * magnitudes->largest) + 1e-6;
  std::string difference = first_difference(*got, expected, tolerance, slack, has_node(*model.graph, interpolates));
  test::Random random(1);
  for (int i = 0; i < kNoisyRuns && !difference.empty(); ++i) {
    const Lean lean = std::array{Lean::None, Lean::Down, Lean::None, Lean::Up}[i % 4];
    const Result<Tensors> noisy =
        noisy_reference(model.clone(), inputs, magnitudes->dtypes, tolerance / 8, lean, random);
    if (noisy && !first_difference(*noisy, expected, tolerance, slack).empty()) return {};
  }
  return difference;
}

}  // namespace minirt::fuzz
