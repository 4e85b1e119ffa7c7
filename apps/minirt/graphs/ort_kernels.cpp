#include "graphs/ort_kernels.h"

#include <algorithm>
#include <cstdint>

#include "graphs/nodes.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

struct TypesAt {
  /// Input k, or for -1 - k output k.
  int place = 0;
  /// A bit for each DType. Without any, the entry is not in use.
  std::uint32_t types = 0;
};

/// No kernel takes a node that meets all the `conditions`.
struct KernelGap {
  const char* op_type;
  int first_opset;
  int last_opset;
  TypesAt conditions[4];
};

constexpr KernelGap kKernelGaps[] = {
#include "graphs/ort_gaps.inc"
};

DType type_at(const NodeInfo& node, int place) {
  const std::vector<GraphTensor>& tensors = place >= 0 ? node.inputs : node.outputs;
  const std::size_t index = place >= 0 ? place : -1 - place;
  return index < tensors.size() && !tensors[index].is_sequence ? tensors[index].dtype : DType::Undefined;
}

bool falls_into(const NodeInfo& node, const KernelGap& gap) {
  return node.op_type == gap.op_type && node.domain.empty() && gap.first_opset <= node.opset &&
         node.opset <= gap.last_opset && std::ranges::all_of(gap.conditions, [&](const TypesAt& condition) {
           const auto number = static_cast<std::uint32_t>(type_at(node, condition.place));
           return condition.types == 0 || (number < 32 && (condition.types >> number & 1U) != 0);
         });
}

std::string describe_gap(const NodeInfo& node, const KernelGap& gap) {
  std::vector<std::string> types;
  for (const TypesAt& condition : gap.conditions) {
    if (condition.types != 0) types.emplace_back(dtype_name(type_at(node, condition.place)));
  }
  return describe(node) + format(": at opset %d, ONNX Runtime has no kernel for ", node.opset) +
         (types.empty() ? "it" : join(types, " with "));
}

/// A function's types are known only where it is called.
std::vector<NodeInfo> inlined_nodes(Graph& graph) {
  std::vector<NodeInfo> nodes = graph.nodes();
  bool may_call = false;
  for_each_node(nodes, [&](const NodeInfo& node) { may_call = may_call || !node.domain.empty(); });
  if (!may_call) return nodes;
  Result<Graph> copy = graph.clone();
  const bool is_inlined = copy && copy->optimize({.passes = {"eliminate_deadend"}, .inline_functions = true});
  return is_inlined ? copy->nodes() : nodes;
}

}  // namespace

std::optional<std::string> missing_ort_kernel(Graph& graph) {
  std::optional<std::string> found;
  for_each_node(inlined_nodes(graph), [&](const NodeInfo& node) {
    for (const KernelGap& gap : kKernelGaps) {
      if (!found && falls_into(node, gap)) found = describe_gap(node, gap);
    }
  });
  return found;
}

}  // namespace minirt::cli
