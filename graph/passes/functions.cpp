// Inlines model-local functions.
#include <algorithm>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/copier.h"
#include "ir/failure.h"
#include "passes/names.h"
#include "passes/simplify.h"

namespace minirt::passes {
namespace {

using ir::Function;
using ir::Graph;
using ir::Node;
using ir::Value;

constexpr std::int64_t kMaxInlinedNodes = 1'000'000;
/// Of the names, edges and attributes that are copied. Tensors are shared.
constexpr std::size_t kMaxInlinedBytes = std::size_t{256} << 20U;
/// Of calls and subgraphs within one another.
constexpr int kMaxDepth = 200;

std::string key_of(const std::string& domain, const std::string& name, const std::string& overload) {
  return domain + '\0' + name + '\0' + overload;
}

void require_depth(int depth) {
  ir::require(depth <= kMaxDepth, "functions and subgraphs are nested more than ", kMaxDepth, " deep");
}

void require_size(std::int64_t nodes) {
  ir::require(nodes <= kMaxInlinedNodes, "the model's functions expand to more than ", kMaxInlinedNodes, " nodes");
}

std::size_t copy_bytes(const ir::Attribute& attribute) {
  std::size_t bytes = sizeof attribute + attribute.name.size() + attribute.carried.size() +
                      (sizeof(std::int64_t) * (attribute.ints.size() + attribute.floats.size())) +
                      (sizeof(ir::Tensor) * attribute.tensors.size());
  for (const std::string& text : attribute.strings) bytes += sizeof(std::string) + text.size();
  return bytes;
}

/// Roughly what a copy takes beyond its bare nodes, if each name gains `prefix` bytes.
std::size_t copy_bytes(const Graph& graph, std::size_t prefix) {
  std::size_t bytes = graph.name.size() + graph.carried.size() + (sizeof(ir::Use) * graph.outputs().size());
  for (const Value& value : graph.values()) {
    bytes += prefix + value.name.size() + value.carried.size() + (value.declared ? value.declared->carried.size() : 0);
  }
  for (const Node& node : graph.nodes()) {
    bytes += prefix + node.name.size() + node.op_type.size() + node.domain.size() + node.carried.size() +
             (sizeof(ir::Use) * (node.inputs().size() + node.outputs().size()));
    for (const ir::Attribute& attribute : node.attributes) bytes += copy_bytes(attribute);
    for (const ir::Subgraph& subgraph : node.subgraphs()) bytes += copy_bytes(*subgraph.graph, prefix);
  }
  return bytes;
}

/// Hands each output of `call` over to the value that now computes it.
void connect_outputs(Node& call, const std::vector<Value*>& results, const ir::GraphCopier& copier) {
  const std::unordered_set<const Node*> body(copier.nodes().begin(), copier.nodes().end());
  std::unordered_set<const Value*> taken;
  for (std::size_t index = 0; index < call.outputs().size(); ++index) {
    Value* output = call.output(index);
    if (output == nullptr) continue;
    Value* result = results[index];
    ir::require(result != nullptr, "output '", output->name, "' is an input that the call omits");
    if (!body.contains(result->producer()) || !taken.insert(result).second) {
      result = call.graph().add_node("Identity", ir::kLatestOpset, {result}, &call).add_output(output->name);
    }
    result->name = output->name;
    result->declared = output->declared;
    output->replace_uses_with(*result);
  }
}

class Inliner {
 public:
  explicit Inliner(const std::vector<Function>& functions) {
    for (const Function& function : functions) {
      const bool is_new =
          functions_.emplace(key_of(function.domain, function.name, function.overload), &function).second;
      ir::require(is_new, "function '", function.name, "' is defined twice");
    }
  }

  void inline_calls(Graph& graph) {
    // Counting first refuses an exponential expansion before any of it is built.
    total_nodes_ = expanded_size(graph, 0) - std::ssize(graph.nodes());
    expand_graph(graph, 0);
  }

 private:
  static constexpr std::int64_t kBeingCounted = -1;

  const Function* callee(const Node& node) const {
    const auto found = functions_.find(key_of(node.domain, node.op_type, node.overload));
    return found != functions_.end() ? found->second : nullptr;
  }

  std::int64_t expanded_size(const Graph& graph, int depth) {
    require_depth(depth);
    std::int64_t inside = 0;
    for (const Node& node : graph.nodes()) {
      for (const ir::Subgraph& subgraph : node.subgraphs()) inside += expanded_size(*subgraph.graph, depth + 1);
      if (const Function* function = callee(node)) inside += expanded_size(*function, depth + 1);
      require_size(inside);
    }
    return std::ssize(graph.nodes()) + inside;
  }

  std::int64_t expanded_size(const Function& function, int depth) {
    const auto [entry, is_new] = sizes_.try_emplace(&function, kBeingCounted);
    std::int64_t& size = entry->second;
    if (is_new) size = expanded_size(*function.body, depth);
    ir::require(size != kBeingCounted, "function '", function.name, "' is recursive");
    return size;
  }

  void charge(std::size_t bytes) {
    total_bytes_ += bytes;
    ir::require(total_bytes_ <= kMaxInlinedBytes, "the model's functions expand to more than ", kMaxInlinedBytes >> 20U,
                " MiB of names and attributes");
  }

  void expand_graph(Graph& graph, int depth) {
    for (auto next = graph.nodes().begin(); next != graph.nodes().end();) expand_node(*next++, depth);
  }

  void expand_node(Node& node, int depth) {
    require_depth(depth);
    for (const ir::Subgraph& subgraph : node.subgraphs()) expand_graph(*subgraph.graph, depth + 1);
    const Function* function = callee(node);
    if (function == nullptr) return;
    std::vector<Node*> body;
    try {
      body = copy_body(node, *function);
    } catch (const ir::Failure&) {
      ir::rethrow_within(node.describe());
    }
    node.graph().remove(node);
    for (Node* inner : body) expand_node(*inner, depth + 1);
  }

  /// Gives the copies that lie in the caller's own graph.
  std::vector<Node*> copy_body(Node& call, const Function& function) {
    const Graph& body = *function.body;
    ir::require(call.inputs().size() <= body.inputs().size() && call.outputs().size() <= body.outputs().size(),
                "the function has only ", body.inputs().size(), " inputs and ", body.outputs().size(), " outputs");
    charge(copy_bytes(body, call.display_name().size()));
    ir::GraphCopier copier(call.display_name() + "/");
    for (std::size_t index = 0; index < body.inputs().size(); ++index) {
      copier.bind(*body.inputs()[index], call.input(index));
    }
    connect_outputs(call, copier.splice(body, call), copier);
    std::vector<Node*> outermost;
    for (Node* copy : copier.nodes()) {
      resolve_references(*copy, call, function);
      if (&copy->graph() == &call.graph()) outermost.push_back(copy);
    }
    return outermost;
  }

  /// A reference to an attribute that has neither a value nor a default is left out.
  void resolve_references(Node& node, const Node& call, const Function& function) {
    const auto is_reference = [](const ir::Attribute& entry) { return entry.kind == ir::AttributeKind::Reference; };
    if (std::none_of(node.attributes.begin(), node.attributes.end(), is_reference)) return;
    for (const ir::Attribute& reference : ir::Attributes(node.attributes)) {
      if (!is_reference(reference)) continue;
      node.attributes.erase(reference.name);
      const std::string& source = reference.strings.at(0);
      const ir::Attribute* given = call.attributes.find(source);
      if (given == nullptr) given = function.attribute_defaults.find(source);
      if (const Graph* subgraph = call.subgraph(source)) {
        charge(copy_bytes(*subgraph, 0));
        ir::GraphCopier copier;
        copier.copy(*subgraph, node.add_subgraph(reference.name));
        total_nodes_ += std::ssize(copier.nodes());
        require_size(total_nodes_);
      } else if (given != nullptr) {
        charge(copy_bytes(*given));
        ir::Attribute resolved = *given;
        resolved.name = reference.name;
        node.attributes.set(std::move(resolved));
      }
    }
  }

  std::unordered_map<std::string, const Function*> functions_;
  std::unordered_map<const Function*, std::int64_t> sizes_;
  std::int64_t total_nodes_ = 0;
  std::size_t total_bytes_ = 0;
};

}  // namespace

void inline_functions(ir::Model& model) {
  if (model.functions.empty()) return;
  Inliner(model.functions).inline_calls(*model.graph);
  for (const Function& function : model.functions) {
    for (const ir::OpsetImport& opset : function.opsets) {
      if (model.opset(opset.domain) == 0) model.opsets.push_back(opset);
    }
  }
  model.functions.clear();
  make_value_names_unique(*model.graph);
}

}  // namespace minirt::passes
