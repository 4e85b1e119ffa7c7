// Computes the constants that the optimizer had to leave, since it never folds a DequantizeLinear.

#include <vector>

#include "compile/lowering/quantized.h"
#include "ops/quantization/coding.h"
#include "passes/rules/rules.h"

namespace minirt::runtime::lowering {
namespace {

std::vector<Node*> readers_of(const Node& node) {
  std::vector<Node*> readers;
  for (const Value* output : node.outputs()) {
    if (output == nullptr) continue;
    for (const ir::Use& use : output->uses()) {
      if (use.node != nullptr) readers.push_back(use.node);
    }
  }
  return readers;
}

}  // namespace

// Before: y = Transpose(constant bytes)    After: an initializer y
bool fold_bytes(Rewriter& graph, Node& node) {
  return node.output() != nullptr && kByteTypes.contains(node.output()->type.dtype) &&
         passes::fold_constants(graph, node);
}

// Before: y = F(DequantizeLinear(constants))    After: an initializer y
bool dequantize_constant(Rewriter& graph, Node& dequantize) {
  std::vector<Node*> pending = readers_of(dequantize);
  if (!passes::fold_dequantization(graph, dequantize)) return false;
  while (!pending.empty()) {
    Node& node = *pending.back();
    pending.pop_back();
    const std::vector<Node*> readers = readers_of(node);
    if (!node.is_used() || !passes::fold_constants(graph, node)) continue;
    graph.release(node);
    pending.insert(pending.end(), readers.begin(), readers.end());
  }
  return true;
}

}  // namespace minirt::runtime::lowering
