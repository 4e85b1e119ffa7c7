#include "edit/disputed_sizes.h"

#include "edit/references.h"
#include "edit/types.h"

namespace minirt::edit {
namespace {

/// Before opset 22, that inference counts a last window that starts in the padding, and no runtime computes one.
bool is_disputed(const ir::Node& node) {
  const bool is_pool = node.is("MaxPool") || node.is("AveragePool") || node.is("LpPool");
  if (!is_pool || node.opset >= 22 || node.input(0) == nullptr || node.output() == nullptr) return false;
  const std::optional<ir::Shape>& input = node.input(0)->type.shape;
  const std::optional<ir::Shape>& output = node.output()->type.shape;
  if (!input || !output || !node.attributes.get_bool("ceil_mode", false)) return false;
  const auto entry = [&](const char* name, std::size_t index, std::int64_t fallback) {
    const std::vector<std::int64_t> list = node.attributes.get_ints(name);
    return index < list.size() ? list[index] : fallback;
  };
  const int count = input->rank() - 2;
  for (int axis = 0; axis < count; ++axis) {
    const std::int64_t window = ((entry("kernel_shape", axis, 1) - 1) * entry("dilations", axis, 1)) + 1;
    const std::int64_t room = (*input)[axis + 2] + entry("pads", axis, 0) + entry("pads", count + axis, 0) - window;
    const std::int64_t size = (*output)[axis + 2];
    if (size != ir::kUnknown && (size - 1) * entry("strides", axis, 1) < room) return true;
  }
  return false;
}

std::vector<const ir::Node*> disputed_nodes(ir::Graph& main) {
  std::vector<const ir::Node*> nodes;
  for (const ir::Graph* graph : all_graphs(main)) {
    for (const ir::Node& node : graph->nodes()) {
      if (is_disputed(node)) nodes.push_back(&node);
    }
  }
  return nodes;
}

}  // namespace

void open_disputed_sizes(ir::Graph& main) {
  for (ir::Value* value : values_from(disputed_nodes(main))) {
    value->declared = known_type(*value);
    forget_sizes(*value);
    value->type.shape.reset();
  }
}

}  // namespace minirt::edit
