#include "passes/types.h"

#include "ir/failure.h"

namespace minirt::passes {

std::vector<ir::ValueType> output_types(const ir::Node& node, const ir::Semantics& semantics, Purpose purpose) {
  std::vector<ir::ValueType> types;
  try {
    types = semantics.infer(node);
  } catch (const ir::Failure&) {
    rethrow_unless_excused(node, purpose);
  }
  types.resize(node.outputs().size());
  return types;
}

ir::ValueType body_input_type(const ir::Node& node, std::size_t index) {
  if (node.is("Loop") && index < 2) return {index == 0 ? DType::Int64 : DType::Bool};
  if (node.is("SequenceMap") && node.input(index) != nullptr) return {node.input(index)->type.dtype};
  if (!node.is("Loop") && !node.is("Scan")) return {};
  const bool starts_with_lengths = node.is("Scan") && node.opset < 9;
  const ir::Value* initial = node.input(starts_with_lengths ? index + 1 : index);
  return initial != nullptr ? ir::ValueType{.dtype = initial->type.dtype, .kind = initial->type.kind} : ir::ValueType{};
}

void rethrow_unless_excused(const ir::Node& node, Purpose purpose) {
  const ErrorCode code = ir::current_error().code;
  const bool is_fatal = code == ErrorCode::OutOfMemory || code == ErrorCode::Internal;
  const bool is_carried = code == ErrorCode::Unsupported && purpose == Purpose::File;
  if (is_fatal || (node.graph().owner() == nullptr && !is_carried)) ir::rethrow_within(node.describe());
}

void infer_types(ir::Graph& graph, const ir::Semantics& semantics, Purpose purpose) {
  for (ir::Node& node : graph.nodes()) {
    for (const ir::Subgraph& subgraph : node.subgraphs()) {
      const std::vector<ir::Value*>& inputs = subgraph.graph->inputs();
      for (std::size_t index = 0; index < inputs.size(); ++index) inputs[index]->type = body_input_type(node, index);
      infer_types(*subgraph.graph, semantics, purpose);
    }
    const std::vector<ir::ValueType> types = output_types(node, semantics, purpose);
    for (std::size_t index = 0; index < types.size(); ++index) {
      if (ir::Value* output = node.output(index)) output->type = types[index];
    }
  }
}

}  // namespace minirt::passes
