// Rules for LSTM, GRU and RNN.
#include "passes/queries.h"
#include "passes/rules/rules.h"

namespace minirt::passes {
namespace {

bool moves_elements(const Node& node) {
  return node.is("Slice") || node.is("Split") || node.is("Gather") || node.is("Expand") || node.is("Tile") ||
         node.is("Reshape") || node.is("Squeeze") || node.is("Unsqueeze") || node.is("Transpose");
}

/// Whatever its shape turns out to be.
bool is_all_zeros(const Value* value) {
  // Bounds the work for one question, which keeps the passes linear.
  constexpr int kMaxSteps = 8;
  for (int step = 0; step < kMaxSteps && value != nullptr; ++step) {
    if (uniform_value(value) == 0.0) return true;
    const Node* node = value->producer();
    if (node == nullptr) return false;
    if (node->is("ConstantOfShape")) {
      return !node->attributes.has("value") || node->attributes.get_tensor("value").to_double() == 0;
    }
    value = moves_elements(*node) ? node->input(0) : nullptr;
  }
  return false;
}

}  // namespace

// Before: LSTM(x, ..., zeros, zeros), where shape arithmetic sizes the zeros for the batch    After: LSTM(x, ...)
bool eliminate_zero_initial_state(Rewriter& graph, Node& cell) {
  constexpr std::size_t kInitialHidden = 5;
  constexpr std::size_t kInitialCell = 6;
  for (const std::size_t state : {kInitialHidden, kInitialCell}) {
    if (!is_all_zeros(cell.input(state))) continue;
    graph.set_input(cell, state, nullptr);
    return true;
  }
  return false;
}

}  // namespace minirt::passes
