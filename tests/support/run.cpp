#include "support/run.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>

#include "api/internals.h"
#include "ir/dtype.h"

namespace minirt::test {
namespace {

template <typename T>
T or_throw(Result<T> result) {
  if (!result) throw ir::Failure(result.error());
  return *std::move(result);
}

Tensors parse_tensors(const Literals& literals) {
  Tensors tensors;
  for (const std::string_view literal : literals) tensors.push_back(parse_tensor(literal));
  return tensors;
}

struct Configuration {
  std::string name;
  ModelOptions options;
};

/// Optimized on every back end, and as written on the fastest and the plainest.
std::vector<Configuration> configurations() {
  std::vector<Configuration> all{{"reference as written", reference_options()}, {"as written", {.optimize = false}}};
  for (const std::string& isa : instruction_sets()) all.push_back({isa, {.isa = isa}});
  if (std::getenv("MINIRT_TEST_CUDA") != nullptr) all.push_back({"cuda", {.device = Device::Cuda}});
  return all;
}

/// Twice, so that state left by the first run shows.
void check_runs(const Model& model, int threads, const Tensors& inputs, const Tensors& expected, double tolerance) {
  Session session = or_throw(Session::create(model, {.threads = threads}));
  for (int run_number = 0; run_number < 2; ++run_number) {
    const Tensors outputs = run(session, inputs);
    REQUIRE(outputs.size() == expected.size());
    for (std::size_t output = 0; output < outputs.size(); ++output) {
      INFO("output ", output, " of run ", run_number, " on ", threads, " threads");
      CHECK(difference(outputs[output], expected[output], tolerance) == "");
    }
  }
}

/// The same input with one axis longer, if that is more than 1: index `axis` from the front, or from the back if it is
/// negative. Short lists of integers are left alone, since they usually steer.
ir::Tensor lengthened(const ir::Tensor& input, int axis) {
  const int position = axis < 0 ? input.rank() + axis : axis;
  const bool steers = input.rank() == 1 && !ir::kFloats.contains(input.dtype());
  if (steers || position < 0 || position >= input.rank() || input.shape()[position] < 2) return input;
  ir::Shape shape = input.shape();
  shape[position] *= 2;
  ir::Tensor longer(input.dtype(), shape);
  for (const std::size_t half : {0, 1}) {
    std::copy_n(input.bytes(), input.size_in_bytes(), longer.bytes() + (half * input.size_in_bytes()));
  }
  return longer;
}

/// With every size left open, on Sessions that were selected at other shapes, as far as the graph takes those.
void check_after_other_shapes(std::string_view graph, const Tensors& inputs, const Tensors& expected,
                              double tolerance) {
  INFO("after other shapes: ", std::string(graph));
  ir::Model open = parse_model(graph);
  for (ir::Value* input : open.graph->inputs()) {
    if (input->type.shape && !input->initializer) std::ranges::fill(*input->type.shape, ir::kUnknown);
  }
  const bool on_cuda = std::getenv("MINIRT_TEST_CUDA") != nullptr;
  const Model model = load(std::move(open), {.device = on_cuda ? Device::Cuda : Device::Cpu});
  for (const int axis : {0, -1, -2}) {
    Session session = or_throw(Session::create(model, {.threads = 1}));
    std::vector<Tensor> others;
    for (const ir::Tensor& input : inputs) others.push_back(Internals::to_public(lengthened(input, axis)));
    if (!session.run(others) && axis != 0) continue;
    const Tensors outputs = run(session, inputs);
    for (std::size_t output = 0; output < outputs.size(); ++output) {
      INFO("output ", output, " after a longer axis ", axis);
      CHECK(difference(outputs[output], expected.at(output), tolerance) == "");
    }
  }
}

std::string list_steps(std::string_view graph, const ModelOptions& options, std::string PlanStep::* field) {
  const Model model = load(graph, options);
  Session session = or_throw(Session::create(model, {.threads = 1}));
  run(session, random_inputs(model));
  std::string list;
  for (const PlanStep& step : or_throw(session.plan()).steps) list += (list.empty() ? "" : " ") + step.*field;
  return list;
}

}  // namespace

Model load(ir::Model model, const ModelOptions& options) { return Internals::load(std::move(model), options, ""); }

Model load(std::string_view graph, const ModelOptions& options) { return load(parse_model(graph), options); }

Tensors run(Session& session, const Tensors& inputs) {
  std::vector<Tensor> fed;
  for (const ir::Tensor& input : inputs) fed.push_back(Internals::to_public(input));
  Tensors outputs;
  for (const Tensor& output : or_throw(session.run(fed))) outputs.push_back(Internals::to_ir(output));
  return outputs;
}

Tensors run(const Model& model, const Tensors& inputs, int threads) {
  Session session = or_throw(Session::create(model, {.threads = threads}));
  return run(session, inputs);
}

ModelOptions reference_options() { return {.isa = "reference", .optimize = false}; }

Tensors random_inputs(const Model& model) {
  Random random(1);
  Tensors inputs;
  for (const TensorInfo& input : model.inputs()) {
    if (input.has_default) continue;
    ir::Shape shape(input.shape.value_or(Shape{3}));
    std::ranges::replace(shape, ir::kUnknown, 3);
    std::vector<double> values(ir::element_count(shape));
    const int least = ir::kSignedIntegers.contains(input.dtype) ? -9 : 0;
    const int most = input.dtype == DType::Bool ? 1 : 9;
    for (double& value : values) {
      value =
          ir::kFloats.contains(input.dtype) ? double{random.real()} : static_cast<double>(random.integer(least, most));
    }
    inputs.push_back(ir::Tensor::from_doubles(input.dtype, shape, values));
  }
  return inputs;
}

std::string difference(const ir::Tensor& got, const ir::Tensor& expected, double tolerance) {
  if (got.dtype() != expected.dtype() || got.shape() != expected.shape()) {
    return ir::text(got.dtype(), got.shape(), ", expected ", expected.dtype(), expected.shape());
  }
  if (ir::kFloats.contains(got.dtype())) return difference(got.to_doubles(), expected.to_doubles(), tolerance);
  return got == expected ? "" : ir::text(got.to_integers(), ", expected ", expected.to_integers());
}

void check_outputs(std::string_view graph, const Literals& inputs, const Literals& expected, double tolerance) {
  for (const Configuration& configuration : configurations()) {
    INFO(configuration.name, ": ", std::string(graph));
    check_runs(load(graph, configuration.options), 1, parse_tensors(inputs), parse_tensors(expected), tolerance);
  }
  check_after_other_shapes(graph, parse_tensors(inputs), parse_tensors(expected), tolerance);
}

void check_against_reference(std::string_view graph, double tolerance) {
  INFO(std::string(graph));
  const Model reference = load(graph, reference_options());
  const Tensors inputs = random_inputs(reference);
  const Tensors expected = run(reference, inputs);
  for (const Configuration& configuration : configurations()) {
    if (!configuration.options.optimize && !configuration.options.isa.empty()) continue;
    INFO(configuration.name);
    const Model model = load(graph, configuration.options);
    for (const int threads : {1, 3}) check_runs(model, threads, inputs, expected, tolerance);
  }
  check_after_other_shapes(graph, inputs, expected, tolerance);
}

void check_refused(std::string_view graph, std::string_view words, const Literals& inputs) {
  const ir::Model parsed = parse_model(graph);
  for (const bool optimize : {true, false}) {
    std::string message = "no failure";
    try {
      const Model model = load(parsed.clone(), {.optimize = optimize});
      run(model, inputs.empty() ? random_inputs(model) : parse_tensors(inputs));
    } catch (const ir::Failure& failure) {
      message = failure.what();
      CHECK(failure.error().code != ErrorCode::Internal);
    }
    INFO(std::string(graph), "\ngave: ", message, "\nwhich should hold: ", std::string(words));
    CHECK((message != "no failure" && message.find(words) != std::string::npos));
  }
}

std::string planned_operations(std::string_view graph, const ModelOptions& options) {
  return list_steps(graph, options, &PlanStep::operation);
}

std::string planned_kernels(std::string_view graph, const ModelOptions& options) {
  return list_steps(graph, options, &PlanStep::kernel);
}

}  // namespace minirt::test
