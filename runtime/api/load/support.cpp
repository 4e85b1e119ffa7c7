#include "api/load/support.h"

#include <algorithm>
#include <map>

#include "core/reduced_build.h"

namespace minirt::runtime {
namespace {

std::string describe_operator(const ir::Node& node) {
  return ir::text(node.op_type, " (domain ", node.domain.empty() ? "ai.onnx" : node.domain, ", opset ", node.opset,
                  ")");
}

/// Empty if the node's operator is there.
std::string describe_if_missing(const ir::Node& node, const Registry& registry) {
  if (!registry.has(node.domain, node.op_type, node.opset)) {
    if (node.op_type == "ZipMap") {
      fail(ErrorCode::Unsupported, node.describe(),
           " gives maps, which minirt does not compute with; export without it, ",
           "by options={'zipmap': False} in skl2onnx or zipmap=False in onnxmltools");
    }
    return describe_operator(node);
  }
  try {
    if (node.is("Plugin")) registry.create(node);
  } catch (const ir::Failure& failure) {
    if (failure.error().code != ErrorCode::Unsupported) ir::rethrow_within(node.describe());
    return ir::text("Plugin '", node.attributes.get_string("name", ""), "'");
  }
  return "";
}

/// `describe` is empty for a node whose operator is there.
void refuse_missing(const ir::Graph& graph, FunctionRef<std::string(const ir::Node&)> describe) {
  std::map<std::string, std::vector<const ir::Node*>> missing;
  for_each_node(graph, [&](const ir::Node& node) {
    const std::string description = describe(node);
    if (!description.empty()) missing[description].push_back(&node);
  });
  if (missing.empty()) return;

  std::string list;
  for (const auto& [description, nodes] : missing) {
    list += ir::text("\n  ", description, " in node '", nodes.front()->display_name(), "'",
                     nodes.size() > 1 ? ir::text(" and ", nodes.size() - 1, " more") : "");
  }
  fail(ErrorCode::Unsupported, missing.size(), missing.size() == 1 ? " operator is" : " operators are",
       " not supported:", list, reduced_build_hint(),
       "\nA custom operator comes from a library given with --plugin; `minirt new-op MODEL -o FOLDER` starts one.");
}

}  // namespace

void for_each_node(const ir::Graph& graph, FunctionRef<void(const ir::Node&)> visit) {
  for (const ir::Node& node : graph.nodes()) {
    visit(node);
    for (const ir::Subgraph& subgraph : node.subgraphs()) for_each_node(*subgraph.graph, visit);
  }
}

void check_opset(const ir::Model& model, bool allow_newer) {
  if (model.opset() > ir::kLatestOpset && !allow_newer) {
    fail(ErrorCode::Unsupported, "the model uses opset ", model.opset(), ", and the newest that minirt knows is ",
         ir::kLatestOpset, "; --allow-newer-opset (ModelOptions::allow_newer_opset) tries it anyway");
  }
}

void check_domains(const ir::Graph& graph) {
  for_each_node(graph, [](const ir::Node& node) {
    require(node.domain != kPrivateDomain, "node '", node.display_name(), "' is in the reserved domain ", node.domain);
  });
}

void adopt_standard_operators(ir::Graph& graph, int opset, const Registry& registry) {
  for (ir::Node& node : graph.nodes()) {
    for (const ir::Subgraph& subgraph : node.subgraphs()) adopt_standard_operators(*subgraph.graph, opset, registry);
    const bool is_twin = node.op_type == "QuantizeLinear" || node.op_type == "DequantizeLinear";
    if (!is_twin || node.domain != kMicrosoftDomain || !registry.has("", node.op_type, opset)) continue;
    const CustomOperators* custom = registry.custom();
    if (custom != nullptr &&
        (custom->has(node.domain, node.op_type, node.opset) || custom->has("", node.op_type, opset)))
      continue;
    node.domain.clear();
    node.opset = opset;
  }
}

void check_selection(const ir::Graph& graph, const Registry& registry) {
  if (!is_reduced_build()) return;
  refuse_missing(graph, [&](const ir::Node& node) {
    const bool is_custom =
        registry.custom() != nullptr && registry.custom()->has(node.domain, node.op_type, node.opset);
    return is_custom || is_selected(node.domain, node.op_type) ? "" : describe_operator(node);
  });
}

void check_operators(const ir::Graph& graph, const Registry& registry) {
  refuse_missing(graph, [&](const ir::Node& node) { return describe_if_missing(node, registry); });
}

}  // namespace minirt::runtime
