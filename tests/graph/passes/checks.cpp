#include "checks.h"

#include <doctest/doctest.h>

#include "compile/semantics.h"
#include "onnx/export.h"
#include "onnx/import.h"
#include "support/run.h"

namespace minirt::test {
namespace {

std::string interface_of(const Model& model) {
  std::string names;
  for (const TensorInfo& input : model.inputs()) names += input.name + " ";
  names += "->";
  for (const TensorInfo& output : model.outputs()) names += " " + output.name;
  return names;
}

/// Checks `graph` under the default passes, for a file and for a run.
void check_defaults(std::string_view graph) {
  CHECK(behaviour_change(graph, simplified(graph).model) == "");
  CHECK(behaviour_change(graph, simplified(graph, {.purpose = passes::Purpose::Run}).model) == "");
}

}  // namespace

const ir::Semantics& semantics() {
  static const runtime::RegistrySemantics built_in;
  return built_in;
}

Simplified simplified(std::string_view graph, const passes::Options& options) {
  Simplified result{parse_model(graph)};
  result.report = passes::simplify(result.model, semantics(), options);
  return result;
}

std::string behaviour_change(std::string_view graph, const ir::Model& model) {
  const std::string file = onnx::export_bytes(model);
  const Model before = load(graph, reference_options());
  const Model after = load(onnx::import_bytes(std::as_bytes(std::span(file))), reference_options());
  if (interface_of(after) != interface_of(before)) return interface_of(after) + ", not " + interface_of(before);
  const Tensors inputs = random_inputs(before);
  const Tensors expected = run(before, inputs);
  const Tensors got = run(after, inputs);
  for (std::size_t index = 0; index < got.size(); ++index) {
    const std::string problem = difference(got[index], expected[index]);
    if (!problem.empty()) return before.outputs()[index].name + ": " + problem;
  }
  return "";
}

Simplified PassCheck::fires(const std::string& rest, const std::string& ops) const {
  const std::string graph = whole_graph(rest);
  INFO(graph);
  Simplified result = simplified(graph, {.passes = {pass_}});
  CHECK(result.report.count(pass_) > 0);
  CHECK(result.ops() == ops);
  CHECK(behaviour_change(graph, result.model) == "");
  check_defaults(graph);
  return result;
}

void PassCheck::holds_back(const std::string& rest) const {
  const std::string graph = whole_graph(rest);
  INFO(graph);
  CHECK(simplified(graph, {.passes = {pass_}}).report.fired.empty());
  check_defaults(graph);
}

std::string PassCheck::whole_graph(const std::string& rest) const {
  const std::size_t after_opset = rest.starts_with("opset") ? rest.find(';') + 1 : 0;
  const bool has_outputs = rest.find("output ", rest.rfind(')') + 1) != std::string::npos;
  return rest.substr(0, after_opset) + start_ + rest.substr(after_opset) + (has_outputs ? "" : "; output y");
}

std::string repeated(std::string_view text, int count) {
  std::string result;
  for (int index = 0; index < count; ++index) result += text;
  return result;
}

}  // namespace minirt::test
