#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "compile/semantics.h"
#include "fuzz/harness.h"
#include "fuzz/targets.h"
#include "fuzz/trial.h"
#include "minirt/graph.hpp"
#include "onnx/export.h"
#include "onnx/import.h"
#include "passes/simplify.h"
#include "support/graph_text.h"

namespace minirt::fuzz {
namespace {

using std::int64_t;

/// What open dimensions are in the first run.
constexpr int64_t kOpenLength = 3;

/// Repeats the elements of `pattern` to fill the shape. Without any, integers are small enough to serve as indices.
Tensor filled(DType dtype, const ir::Shape& shape, ir::Tensor pattern) {
  static constexpr double kReals[] = {1, -0.75, 0.375, 2, 0, -1.5, 0.8125};
  static constexpr double kWhole[] = {1, 2, 0, 1, 1, 0, 2};
  if (pattern.size() == 0)
    pattern = ir::Tensor::from_doubles(dtype, {7}, ir::kFloats.contains(dtype) ? kReals : kWhole);
  ir::Tensor tensor(dtype, shape);
  for (std::size_t at = 0; at < tensor.size_in_bytes(); at += pattern.size_in_bytes()) {
    std::memcpy(tensor.bytes() + at, pattern.bytes(), std::min(pattern.size_in_bytes(), tensor.size_in_bytes() - at));
  }
  return Internals::to_public(tensor);
}

/// Takes the defaults off the inputs, so that they reach the kernels as data.
Tensors take_inputs(ir::Graph& graph) {
  Tensors inputs;
  for (ir::Value* input : graph.inputs()) {
    ir::Shape shape = input->type.shape.value_or(ir::Shape{kOpenLength});
    std::ranges::replace(shape, ir::kUnknown, kOpenLength);
    const DType dtype = input->type.dtype == DType::Undefined ? DType::Float32 : input->type.dtype;
    inputs.push_back(input->initializer ? Internals::to_public(*input->initializer) : filled(dtype, shape, {}));
    input->initializer.reset();
    input->carried.clear();
  }
  return inputs;
}

/// Changes one axis of the first input, and the same length in the others, so that operands which matched still do.
/// Their lists, which are mostly axes and sizes, change only beside a list.
Tensors at_another_shape(Tensors inputs, std::size_t choice) {
  if (inputs.empty() || inputs[0].shape().empty()) return inputs;
  const Shape leading = inputs[0].shape();
  const std::size_t axis = choice % 2 == 0 ? 0 : choice / 2 % leading.size();
  const int64_t from = leading[axis];
  const int64_t to = std::array{from + 1, 2 * from, int64_t{1}, from + 3, int64_t{0}}[choice % 5];
  for (Tensor& input : inputs) {
    const ir::Tensor tensor = Internals::to_ir(input);
    ir::Shape shape = tensor.shape();
    const bool is_alike = input.shape().size() == leading.size();
    const auto place = std::ranges::find(shape.begin() + (is_alike ? axis : 0), shape.end(), from);
    if (place == shape.end() || (!is_alike && shape.rank() == 1)) continue;
    if (is_alike && place != shape.begin() + axis) continue;
    *place = to == from ? from + 2 : to;
    input = filled(tensor.dtype(), shape, tensor);
  }
  return inputs;
}

/// Declares the inputs so that both sets fit, and no more is left open than that takes.
ir::Model declared_for(ir::Model model, const Tensors& first, const Tensors& second) {
  for (std::size_t i = 0; i < first.size(); ++i) {
    ir::Value& input = *model.graph->inputs()[i];
    if (input.type.kind != ir::ValueKind::Tensor || !input.type.shape) continue;
    input.type = ir::common_type({first[i].dtype(), Internals::to_ir(first[i]).shape()},
                                 {second[i].dtype(), Internals::to_ir(second[i]).shape()});
    input.declared.reset();
  }
  return model;
}

ir::Model import(std::string_view bytes) { return onnx::import_bytes(std::as_bytes(std::span(bytes))); }

/// With the operators that Graph::optimize() has. What it writes must be readable.
ir::Model simplified(ir::Model model) {
  passes::simplify(model, runtime::RegistrySemantics(runtime::Registry().without_private_operators()));
  const std::string bytes = onnx::export_bytes(model);
  try {
    return import(bytes);
  } catch (const ir::Failure& failure) {
    expect(failure.error().code == ErrorCode::OutOfMemory, failure.what());
    throw;
  }
}

/// How the optimized model is made. In the first two ways, one Session serves both shapes.
enum class Way : std::uint8_t { Open, OpenThroughFile, Fixed };

void compare_with_reference(ir::Model model, std::size_t choice) {
  static const std::vector<std::string> sets = instruction_sets();
  const Way way = std::array{Way::Open, Way::Open, Way::OpenThroughFile, Way::Fixed}[choice % 4];
  const ModelOptions options{.isa = sets[choice / 4 % std::max<std::size_t>(sets.size() - 1, 1)],
                             .optimize = way != Way::OpenThroughFile};
  const Tensors first = take_inputs(*model.graph);
  const Tensors second = at_another_shape(first, choice / 4);
  model = declared_for(std::move(model), first, second);

  Trial reference = Trial::reference(model.clone());
  // Only the optimizer for files takes what cannot be loaded.
  if (!reference.is_loaded() && way != Way::OpenThroughFile) return;
  std::optional<Trial> optimized;
  if (way != Way::Fixed) optimized.emplace(way == Way::Open ? model.clone() : simplified(model.clone()), options);
  for (const Tensors* inputs : {&first, &second}) {
    if (way == Way::Fixed) optimized.emplace(declared_for(model.clone(), *inputs, *inputs), options);
    const Result<Tensors> expected = reference.run(*inputs);
    const Result<Tensors> got = optimized->run(*inputs);
    if (!expected) continue;
    const std::string finding = departure(got, *expected, model, *inputs);
    expect(finding.empty(), "optimized in way ", static_cast<int>(way), " for ", options.isa, ", at the ",
           inputs == &first ? "first" : "second", " shape: ", finding);
  }
}

}  // namespace

void try_model(std::string_view bytes) {
  attempt([&] { compare_with_reference(import(bytes), bytes.size()); });
}

void try_plugin_info(std::string_view info) {
  static const ir::Model models[] = {
      test::parse_model(R"(input x: float32[1,2,3,3]; input offsets: float32[1,3,3,3]; input w: float32[1,2,1,1]
                           y = Plugin(x, offsets, w, name="DCNv2"); output y)"),
      test::parse_model(R"(input x: float32[1,2,3,3]; y = Plugin(x, name="Requant"); output y)")};
  const Result<std::vector<Attribute>> attributes = plugin_info_attributes(std::string(info));
  expect_no_defect(attributes);
  if (!attributes || attributes->empty()) return;
  for (const ir::Model& original : models) {
    ir::Model model = original.clone();
    model.graph->nodes().back().attributes.set({"info", info});
    attempt([&] { compare_with_reference(std::move(model), 0); });
  }
}

}  // namespace minirt::fuzz
