#include "edit/faults.h"

#include <utility>

#include "edit/conformity.h"
#include "edit/references.h"
#include "ir/declarations.h"
#include "ir/failure.h"

namespace minirt::edit {
namespace {

/// Of the first output, whatever the inputs are; or -1.
int fixed_rank(const ir::Node& node) {
  if (!node.domain.empty()) return -1;
  if (node.is("Shape") || (is_listed(node.op_type, "Compress, Unique") && !node.attributes.has("axis"))) return 1;
  if (node.is("Size")) return 0;
  return is_listed(node.op_type, "EyeLike, Flatten, NonZero") ? 2 : -1;
}

/// Where ONNX's inference passes on a shape too.
ir::ValueType type_given_to_body(const ir::Node& node, std::size_t index) {
  const int batched = node.is("Scan") && node.opset < 9 ? 1 : 0;  // Lengths come first, and inputs have a batch axis.
  index += batched;
  if (node.input(index) == nullptr) return {};
  ir::ValueType type = node.input(index)->type;
  if (node.is("Loop") && index == 1) return type;
  const ir::Attribute* scanned = node.attributes.find("num_scan_inputs");
  if (!node.is("Scan") || scanned == nullptr || scanned->ints.empty()) return {};
  const bool is_state = std::cmp_greater(node.inputs().size() - index, scanned->ints[0]);
  const int outer_axes = batched + (is_state ? 0 : 1);
  if (outer_axes == 0) return type;
  if (!type.shape || type.shape->rank() < outer_axes || node.attributes.has("scan_input_axes")) return {};
  type.shape = type.shape->slice(outer_axes);
  return type;
}

/// Sets each type to the likely one, and puts the proved ones back in the end.
class Believer {
 public:
  Believer(const ir::Semantics& semantics, bool mend) : semantics_(semantics), mend_(mend) {}
  Believer(const Believer&) = delete;
  Believer& operator=(const Believer&) = delete;
  ~Believer() {
    for (const auto& [value, type] : proved_) value->type = type;
  }

  void visit(ir::Graph& graph) {
    for (std::size_t i = 0; i < graph.inputs().size(); ++i) {
      believe(*graph.inputs()[i], graph.owner() != nullptr ? type_given_to_body(*graph.owner(), i) : ir::ValueType{});
    }
    for (ir::Node& node : graph.nodes()) {
      for (const ir::Subgraph& subgraph : node.subgraphs()) visit(*subgraph.graph);
      std::vector<ir::ValueType> types;
      try {
        types = semantics_.infer(node);
      } catch (const ir::Failure& failure) {
        if (failure.error().code != ErrorCode::Unsupported) invalid_nodes.push_back({&node, failure.error()});
      }
      types.resize(node.outputs().size());
      if (const int rank = fixed_rank(node); rank >= 0 && !types.empty() && !types[0].shape) {
        types[0].shape = ir::Shape::filled(rank, ir::kUnknown);
      }
      for (std::size_t i = 0; i < types.size(); ++i) {
        if (node.output(i) != nullptr) believe(*node.output(i), types[i]);
      }
    }
  }

  std::vector<InvalidNode> invalid_nodes;

 private:
  void believe(ir::Value& value, const ir::ValueType& inferred) {
    proved_.emplace_back(&value, value.type);
    const ir::Declaration likely = ir::best_known_type(ir::best_known_type(value.declared, inferred), value.type);
    if (mend_ && value.declared && !may_be_same(value.declared->type, likely.type)) value.declared = likely;
    value.type = likely.type;
  }

  const ir::Semantics& semantics_;
  bool mend_;
  std::vector<std::pair<ir::Value*, ir::ValueType>> proved_;
};

}  // namespace

std::vector<InvalidNode> invalid_as_declared(ir::Model& model, const ir::Semantics& semantics, bool mend) {
  Believer believer(semantics, mend);
  believer.visit(*model.graph);
  return std::move(believer.invalid_nodes);
}

std::vector<std::string> faults_within_calls(const ir::Model& model, const ir::Semantics& semantics) {
  if (model.functions.empty()) return {};
  ir::Model copy = model.clone();
  if (!try_to_inline(copy)) return {"a call does not fit the function's inputs and outputs, or is nested too deeply"};
  std::vector<std::string> faults;
  for (const auto& [node, error] : infer_all_types(copy, semantics)) {
    faults.push_back(ir::text(node->op_type, ": ", error.message));
  }
  for (const ir::Graph* graph : all_graphs(copy)) {
    for (const ir::Node& node : graph->nodes()) {
      const std::string objection = objection_to(node);
      if (!objection.empty()) faults.push_back(ir::text(node.op_type, ": ", objection));
    }
  }
  return faults;
}

}  // namespace minirt::edit
