#include "graphs/probe.h"

#include <algorithm>
#include <set>

#include "graphs/nodes.h"
#include "terminal/failure.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

/// The inputs of a node, and whatever its subgraphs read.
void add_reads(const NodeInfo& node, std::set<std::string>& names) {
  for (const GraphTensor& input : node.inputs) names.insert(input.name);
  for (const SubgraphInfo& subgraph : node.subgraphs) {
    for (const NodeInfo& inner : subgraph.nodes) add_reads(inner, names);
    for (const GraphTensor& output : subgraph.outputs) names.insert(output.name);
  }
}

/// The names of a node and of those in its subgraphs.
void add_names(const NodeInfo& node, std::set<std::string>& names) {
  names.insert(display_name(node));
  for (const SubgraphInfo& subgraph : node.subgraphs) {
    for (const NodeInfo& inner : subgraph.nodes) add_names(inner, names);
  }
}

}  // namespace

Observation observe(const Model& model, const SessionRecipe& recipe, const Feeds& feeds) {
  const Session session = recipe.run_once(model, feeds);
  return {.tensors = named_outputs(session), .plan = unwrap(session.plan())};
}

std::size_t bisect(std::size_t most, const std::function<bool(std::size_t)>& holds) {
  for (std::size_t least = 0; most - least > 1;) {
    const std::size_t middle = least + ((most - least) / 2);
    (holds(middle) ? most : least) = middle;
  }
  return most;
}

Timeline::Timeline(const Graph& graph) {
  std::set<std::string> needed;
  for (const GraphTensor& output : graph.outputs()) needed.insert(output.name);
  const auto is_needed = [&](const GraphTensor& output) {
    return !output.name.empty() && needed.contains(output.name);
  };
  for (std::vector<NodeInfo> all = graph.nodes(); !all.empty(); all.pop_back()) {
    if (std::ranges::none_of(all.back().outputs, is_needed)) continue;
    add_reads(all.back(), needed);
    nodes_.push_back(std::move(all.back()));
  }
  std::ranges::reverse(nodes_);

  const auto note_read = [this](const std::string& name, std::size_t reader) {
    if (const auto found = lifetimes_.find(name); found != lifetimes_.end()) found->second.last_reader = reader;
  };
  for (std::size_t index = 0; index < size(); ++index) {
    std::set<std::string> reads;
    add_reads(nodes_[index], reads);
    for (const std::string& name : reads) note_read(name, index);
    for (const GraphTensor& output : nodes_[index].outputs) {
      if (is_needed(output)) lifetimes_[output.name] = {index, index};
    }
  }
  for (const GraphTensor& output : graph.outputs()) note_read(output.name, size());
}

const NodeInfo* Timeline::producer(const std::string& tensor) const {
  const auto found = lifetimes_.find(tensor);
  return found != lifetimes_.end() ? &nodes_[found->second.producer] : nullptr;
}

std::vector<std::string> Timeline::tensors() const {
  std::vector<std::string> names;
  for (const NodeInfo& node : nodes_) {
    for (const GraphTensor& output : node.outputs) {
      const bool can_be_returned = is_plain_tensor(output) && dtype_size(output.dtype) != 0;
      if (can_be_returned && lifetimes_.contains(output.name)) names.push_back(output.name);
    }
  }
  return names;
}

std::vector<std::string> Timeline::frontier(std::size_t count) const {
  std::vector<std::string> names = tensors();
  std::erase_if(names, [&](const std::string& name) {
    const Lifetime& lifetime = lifetimes_.at(name);
    return lifetime.producer >= count || lifetime.last_reader < count;
  });
  return names;
}

std::string Timeline::kernels_behind(const std::string& tensor, const Plan& plan) const {
  return kernels_behind(producer(tensor), plan);
}

std::string Timeline::kernels_behind(const NodeInfo* last, const Plan& plan) const {
  std::vector<const NodeInfo*> candidates{last};
  std::set<const NodeInfo*> seen{nullptr};
  std::vector<std::string> kernels;
  for (std::size_t next = 0; next < candidates.size() && kernels.empty(); ++next) {
    const NodeInfo* node = candidates[next];
    if (!seen.insert(node).second) continue;
    std::set<std::string> names;
    add_names(*node, names);
    for (const PlanStep& step : plan.steps) {
      if (!names.contains(step.node)) continue;
      const std::string kernel = printable(step.operation + " on " + step.kernel);
      if (std::ranges::find(kernels, kernel) == kernels.end()) kernels.push_back(kernel);
    }
    for (const GraphTensor& input : node->inputs) candidates.push_back(producer(input.name));
  }
  return kernels.empty() ? "none, since it is folded" : join(kernels, ", ");
}

}  // namespace minirt::cli
