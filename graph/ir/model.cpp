#include "ir/model.h"

#include <unordered_map>
#include <utility>

namespace minirt::ir {
namespace {

/// Copies a sorted graph, and points its edges at the copies.
class GraphCopier {
 public:
  void copy_graph(const Graph& source, Graph& target) {
    target.name = source.name;
    target.carried = source.carried;
    for (const Value& value : source.values()) {
      if (value.producer() == nullptr) copy_value(value, target.add_value(value.name));
    }
    target.set_inputs(copies_of(source.inputs()));
    for (const Node& node : source.nodes()) copy_node(node, target);
    target.set_outputs(copies_of(source.outputs()));
  }

 private:
  void copy_value(const Value& source, Value& target) {
    target.name = source.name;
    target.type = source.type;
    target.declared = source.declared;
    target.initializer = source.initializer;
    target.carried = source.carried;
    copies_[&source] = &target;
  }

  void copy_node(const Node& source, Graph& graph) {
    Node& target = graph.add_node(source.op_type, source.opset, copies_of(source.inputs()));
    target.name = source.name;
    target.domain = source.domain;
    target.overload = source.overload;
    target.attributes = source.attributes;
    target.carried = source.carried;
    for (const Subgraph& subgraph : source.subgraphs()) {
      copy_graph(*subgraph.graph, target.add_subgraph(subgraph.attribute));
    }
    for (const Value* output : source.outputs()) {
      Value* copy = target.add_output(output != nullptr ? "output" : "");
      if (output != nullptr) copy_value(*output, *copy);
    }
  }

  std::vector<Value*> copies_of(std::vector<Value*> values) const {
    for (Value*& value : values) {
      if (value != nullptr) value = copies_.at(value);
    }
    return values;
  }

  std::unordered_map<const Value*, Value*> copies_;
};

std::unique_ptr<Graph> copy_of(const Graph& graph) {
  auto copy = std::make_unique<Graph>();
  GraphCopier().copy_graph(graph, *copy);
  return copy;
}

}  // namespace

int Model::opset(std::string_view domain) const {
  for (const OpsetImport& entry : opsets) {
    if (entry.domain == domain) return entry.version;
  }
  return 0;
}

Model Model::clone() const {
  Model copy{.ir_version = ir_version,
             .opsets = opsets,
             .graph = copy_of(*graph),
             .carried = carried,
             .has_external_data = has_external_data};
  for (const Function& function : functions) {
    copy.functions.push_back({function.domain, function.name, function.overload, function.opsets,
                              function.attribute_names, function.attribute_defaults, copy_of(*function.body),
                              function.carried});
  }
  return copy;
}

}  // namespace minirt::ir
