#include "edit/region.h"

#include <algorithm>
#include <unordered_set>

#include "edit/refusal.h"

namespace minirt::edit {

std::vector<ir::Node*> find_region(const std::vector<ir::Value*>& boundary, const std::vector<ir::Value*>& outputs) {
  std::unordered_set<const ir::Value*> reached(boundary.begin(), boundary.end());
  for (const ir::Value* output : outputs) {
    if (output->producer() == nullptr) refuse("tensor '", output->name, "' is not computed by a node");
    if (reached.contains(output)) refuse("tensor '", output->name, "' is both an input and an output of the region");
  }
  std::unordered_set<const ir::Node*> members;
  std::vector<ir::Value*> pending = outputs;
  while (!pending.empty()) {
    const ir::Value* value = pending.back();
    pending.pop_back();
    if (value == nullptr || !reached.insert(value).second) continue;
    if (value->is_graph_input() && value->carried.empty() && !value->initializer) {
      refuse("the region's inputs do not enclose it: it also depends on '", value->name, "'");
    }
    const ir::Node* producer = value->producer();
    if (producer == nullptr || !members.insert(producer).second) continue;
    const std::vector<ir::Value*> captures = producer->captures();
    pending.insert(pending.end(), producer->inputs().begin(), producer->inputs().end());
    pending.insert(pending.end(), captures.begin(), captures.end());
  }

  std::vector<ir::Node*> region;
  for (ir::Node& node : outputs.front()->graph().nodes()) {
    if (members.contains(&node)) region.push_back(&node);
  }
  std::reverse(region.begin(), region.end());
  return region;
}

}  // namespace minirt::edit
