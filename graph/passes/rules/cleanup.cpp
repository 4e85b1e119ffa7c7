// Removes what is unused, and merges what is there twice.
#include <algorithm>
#include <functional>
#include <string_view>
#include <unordered_map>

#include "passes/rules/rules.h"

namespace minirt::passes {
namespace {

/// Constants up to this size are axes, shapes and scalars, whose merging lets equal nodes be found.
constexpr std::size_t kSmallBytes = 256;

class Hasher {
 public:
  void add_number(std::size_t number) { hash_ = (hash_ ^ number) * 0x9E3779B97F4A7C15U + (hash_ >> 29); }
  void add_text(std::string_view text) { add_number(std::hash<std::string_view>()(text)); }
  void add_bytes(const void* bytes, std::size_t size) { add_text({static_cast<const char*>(bytes), size}); }

  /// Reads at most `max_bytes` of the elements.
  void add_tensor(const ir::Tensor& tensor, std::size_t max_bytes = std::string_view::npos) {
    add_number(static_cast<std::size_t>(tensor.dtype()));
    for (const std::int64_t dim : tensor.shape()) add_number(dim);
    add_bytes(tensor.bytes(), std::min(tensor.size_in_bytes(), max_bytes));
  }

  std::size_t hash() const { return hash_; }

 private:
  std::size_t hash_ = 0;
};

std::size_t hash_of(const ir::Tensor& tensor, std::size_t max_bytes) {
  Hasher hasher;
  hasher.add_tensor(tensor, max_bytes);
  return hasher.hash();
}

std::size_t hash_of(const ir::Attribute& attribute) {
  Hasher hasher;
  hasher.add_text(attribute.name);
  hasher.add_bytes(attribute.ints.data(), attribute.ints.size() * sizeof(std::int64_t));
  hasher.add_bytes(attribute.floats.data(), attribute.floats.size() * sizeof(float));
  for (const std::string& text : attribute.strings) hasher.add_text(text);
  for (const ir::Tensor& tensor : attribute.tensors) hasher.add_tensor(tensor);
  return hasher.hash();
}

std::size_t hash_of(const Node& node) {
  Hasher hasher;
  hasher.add_text(node.op_type);
  for (const Value* input : node.inputs()) hasher.add_number(std::hash<const Value*>()(input));
  for (const Value* output : node.outputs()) hasher.add_number(output != nullptr ? 1 : 0);
  std::size_t in_any_order = 0;
  for (const ir::Attribute& attribute : node.attributes) in_any_order += hash_of(attribute);
  hasher.add_number(in_any_order);
  return hasher.hash();
}

bool computes_the_same(const Node& a, const Node& b) {
  const auto both_or_neither = [](const Value* x, const Value* y) { return (x == nullptr) == (y == nullptr); };
  return a.op_type == b.op_type && a.domain == b.domain && a.opset == b.opset && a.inputs() == b.inputs() &&
         a.attributes == b.attributes &&
         std::equal(a.outputs().begin(), a.outputs().end(), b.outputs().begin(), b.outputs().end(), both_or_neither);
}

/// Such an output might need an Identity, which early opsets have only for tensors.
bool exposes_container(const Node& node) {
  return std::any_of(node.outputs().begin(), node.outputs().end(), [](const Value* output) {
    return output != nullptr && output->is_graph_output() && output->type.kind != ir::ValueKind::Tensor;
  });
}

}  // namespace

// Before: nodes that no output needs    After: none
void eliminate_deadend(Rewriter& rewriter, Graph& graph) {
  for (Node& node : graph.nodes()) {
    if (node.is_removed() || node.is_used()) continue;
    rewriter.release(node);
    rewriter.commit();
  }
}

// An initializer that is also an input belongs to the interface, and stays.
void eliminate_unused_initializer(Rewriter& rewriter, Graph& graph) {
  for (Value& value : graph.values()) {
    if (value.producer() != nullptr || value.is_graph_input() || !value.uses().empty()) continue;
    rewriter.release(&value);
    rewriter.commit();
  }
}

// A weight is read in full only if another begins alike, and never for a run.
void eliminate_duplicate_initializer(Rewriter& rewriter, Graph& graph) {
  std::vector<std::pair<Value*, std::size_t>> candidates;
  std::unordered_map<std::size_t, int> alike;
  for (Value& value : graph.values()) {
    const ir::Tensor* tensor = value.constant();
    if (tensor == nullptr || value.is_graph_output()) continue;
    if (rewriter.purpose() == Purpose::Run && tensor->size_in_bytes() > kSmallBytes) continue;
    candidates.emplace_back(&value, hash_of(*tensor, kSmallBytes));
    ++alike[candidates.back().second];
  }
  std::unordered_map<std::size_t, Value*> originals;
  for (const auto& [value, beginning] : candidates) {
    if (alike[beginning] == 1) continue;
    Value* original = originals.try_emplace(hash_of(*value->constant(), std::string_view::npos), value).first->second;
    if (original != value && *original->constant() == *value->constant() && rewriter.forward(*value, *original)) {
      rewriter.commit();
    }
  }
}

// Before: a = F(x), b = F(x)    After: a = F(x), and a for b
void eliminate_common_subexpression(Rewriter& rewriter, Graph& graph) {
  std::unordered_map<std::size_t, Node*> originals;
  originals.reserve(graph.nodes().size());
  for (Node& node : graph.nodes()) {
    if (node.is_removed() || !node.subgraphs().empty() || node.is("Identity")) continue;
    const Node* original = originals.try_emplace(hash_of(node), &node).first->second;
    if (original == &node || !computes_the_same(*original, node) || exposes_container(node) ||
        !rewriter.semantics().is_pure(node)) {
      continue;
    }
    for (std::size_t index = 0; index < node.outputs().size(); ++index) {
      if (Value* output = node.output(index)) rewriter.forward(*output, *original->output(index));
    }
    rewriter.release(node);
    rewriter.commit();
  }
}

}  // namespace minirt::passes
