// A graph's summary as text, and as JSON.
#include "reports/graph_report.h"

#include <algorithm>
#include <tuple>

#include "graphs/graph_summary.h"
#include "tensors/tensors.h"
#include "terminal/failure.h"
#include "terminal/table.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

std::string domain_name(const OpsetInfo& opset) { return opset.domain.empty() ? "ai.onnx" : opset.domain; }

std::string tensors_text(const std::vector<GraphTensor>& tensors) {
  constexpr std::size_t kMostDefaults = 5;  // Old exports list every weight as an input.
  Table table("lll");
  std::size_t defaults = 0;
  for (const TensorInfo& info : tensors) {
    if (info.has_default && ++defaults > kMostDefaults) continue;
    table.add({info.name, format_type(info), info.has_default ? "has a default" : ""});
  }
  const std::string rest = format("  and %zu more with a default\n", defaults - kMostDefaults);
  return table.text("  ") + (defaults > kMostDefaults ? rest : "");
}

/// An open dimension is its name, or null if it has none.
Json shape_json(const TensorInfo& info) {
  if (!info.shape) return {};
  Json dims = *info.shape;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if ((*info.shape)[axis] >= 0) continue;
    const bool named = axis < info.dimension_names.size() && !info.dimension_names[axis].empty();
    dims[axis] = named ? Json(info.dimension_names[axis]) : Json();
  }
  return dims;
}

Json tensors_json(const std::vector<GraphTensor>& tensors) {
  Json items = Json::array();
  for (const TensorInfo& info : tensors) {
    Json item{{"name", info.name}, {"dtype", dtype_name(info.dtype)}, {"shape", shape_json(info)}};
    if (info.has_default) item["has_default"] = true;
    if (info.is_sequence) item["is_sequence"] = true;
    if (info.is_optional) item["is_optional"] = true;
    items.push_back(std::move(item));
  }
  return items;
}

/// The commonest first.
std::string operators_text(const GraphSummary& summary) {
  std::vector<std::pair<std::string, std::size_t>> sorted(summary.operators.begin(), summary.operators.end());
  std::ranges::sort(
      sorted, [](const auto& a, const auto& b) { return std::tie(b.second, a.first) < std::tie(a.second, b.first); });
  Table table("rll");
  for (const auto& [name, count] : sorted) {
    table.add({std::to_string(count), name, summary.unsupported.contains(name) ? "not supported" : ""});
  }
  const char* advice = "--plugin loads custom operators, and `minirt new-op` starts them.\n";
  return table.text("  ") + (summary.unsupported.empty() ? "" : advice);
}

/// A vocabulary would fill the screen, so long values are cut short.
std::string metadata_text(const Graph& graph) {
  constexpr std::size_t kLongest = 60;
  const std::vector<MetadataEntry> entries = unwrap(graph.metadata());
  Table table("ll");
  for (const auto& [key, value] : entries) {
    table.add(
        {key, value.size() > kLongest ? value.substr(0, kLongest) + format("... (%zu bytes)", value.size()) : value});
  }
  return entries.empty() ? "" : "metadata:\n" + table.text("  ");
}

}  // namespace

std::string graph_text(const Graph& graph) {
  const GraphSummary summary(graph);
  std::vector<std::string> opsets;
  for (const OpsetInfo& opset : graph.opsets())
    opsets.push_back(printable(domain_name(opset)) + format(" %d", opset.version));
  return "opsets: " + join(opsets, ", ") + "\nweights: " + describe_bytes(summary.weight_bytes) + "\n" +
         metadata_text(graph) + "inputs:\n" + tensors_text(graph.inputs()) + "outputs:\n" +
         tensors_text(graph.outputs()) + "operators, in " + counted(summary.nodes, "node") + ":\n" +
         operators_text(summary);
}

Json graph_json(const Graph& graph) {
  const GraphSummary summary(graph);
  Json opsets = Json::object();
  for (const OpsetInfo& opset : graph.opsets()) opsets[domain_name(opset)] = opset.version;
  Json metadata = Json::object();
  for (const auto& [key, value] : unwrap(graph.metadata())) metadata[key] = value;
  return {{"opsets", opsets},
          {"metadata", metadata},
          {"inputs", tensors_json(graph.inputs())},
          {"outputs", tensors_json(graph.outputs())},
          {"nodes", summary.nodes},
          {"operators", summary.operators},
          {"unsupported", summary.unsupported},
          {"weight_bytes", summary.weight_bytes}};
}

}  // namespace minirt::cli
