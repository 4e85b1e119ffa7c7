#include "api/load/unread_attributes.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "api/load/support.h"

namespace minirt::runtime {
namespace {

/// What needs no reading, as OPERATOR.NAME, or OPERATOR.NAME=VALUE if only that value is harmless. A * stands for any.
constexpr std::string_view kNeedsNoReading =
    // Subgraphs, which are no part of a node's Attributes.
    " If.then_branch If.else_branch Loop.body Scan.body SequenceMap.body"
    // These concern only floats of 8 bits and fewer, which are refused.
    " Cast.saturate Cast.round_mode CastLike.saturate CastLike.round_mode QuantizeLinear.saturate"
    // Licences and hints: to compute in a narrower type, to leave results unsorted, and to work in chunks.
    " Range.stash_type TopK.sorted LinearAttention.chunk_size"
    // ONNX lets an input override these.
    " Optional.type Dropout.ratio"
    // From the first opsets. Exporters went on writing them for years.
    " *.consumed_inputs BatchNormalization.is_test Dropout.is_test=1"
    " RNN.output_sequence GRU.output_sequence LSTM.output_sequence"
    " Add.broadcast Sub.broadcast Mul.broadcast Div.broadcast Pow.broadcast Gemm.broadcast"
    " And.broadcast Or.broadcast Xor.broadcast Equal.broadcast Less.broadcast Greater.broadcast"
    // Caffe2's layout, and its settings for cuDNN.
    " *.order=NCHW *.use_cudnn *.exhaustive_search *.cudnn_exhaustive_search *.ws_nbytes_limit"
    // The TensorFlow type that tf2onnx left behind.
    " Range.Tidx"
    // What Resize did anyway before it had the attribute.
    " Resize.coordinate_transformation_mode=asymmetric Upsample.coordinate_transformation_mode=asymmetric"
    // Plugins, whose attributes are their authors' own.
    " MYSELU.* HSigmoid.* HSwish.* MyScatterND.* ";

bool needs_no_reading(const ir::Node& node, std::string_view name) {
  // ONNX leaves such names to tools.
  if (name.starts_with("__")) return true;
  std::string value;
  if (const ir::Attribute* attribute = node.attributes.find(name)) {
    if (attribute->kind == ir::AttributeKind::Int) value = ir::text(attribute->ints.front());
    if (attribute->kind == ir::AttributeKind::String) value = attribute->strings.front();
  }
  const auto lists = [](std::string_view op_type, std::string_view entry) {
    return entry.find(' ') == std::string_view::npos &&
           kNeedsNoReading.find(ir::text(" ", op_type, ".", entry, " ")) != std::string_view::npos;
  };
  const std::string with_value = ir::text(name, "=", value);
  return lists(node.op_type, "*") || lists(node.op_type, name) || lists(node.op_type, with_value) || lists("*", name) ||
         lists("*", with_value);
}

void refuse_unread(const ir::Node& node, const std::vector<std::string>& read) {
  const auto check = [&](const std::string& name) {
    if (std::ranges::count(read, name) > 0 || needs_no_reading(node, name)) return;
    std::string others;
    for (const std::string& other : read) others += ir::text(others.empty() ? "; it reads " : ", ", other);
    fail(ErrorCode::InvalidModel, node.describe(), ": attribute '", name, "' would be ignored: ", node.op_type,
         " at opset ", node.opset, " has no use for it here", others);
  };
  for (const ir::Attribute& attribute : node.attributes) check(attribute.name);
  for (const ir::Subgraph& subgraph : node.subgraphs()) check(subgraph.attribute);
}

/// Those that it declares, and any others that its body refers to.
std::vector<std::string> attributes_of(const ir::Function& function) {
  std::vector<std::string> names = function.attribute_names;
  for (const ir::Attribute& attribute : function.attribute_defaults) names.push_back(attribute.name);
  for_each_node(*function.body, [&](const ir::Node& node) {
    for (const ir::Attribute& attribute : node.attributes) {
      if (attribute.kind == ir::AttributeKind::Reference) names.push_back(attribute.strings.at(0));
    }
  });
  return names;
}

}  // namespace

void check_call_attributes(const ir::Model& model) {
  if (model.functions.empty()) return;
  std::map<std::string, std::vector<std::string>> known;
  for (const ir::Function& function : model.functions) {
    known[ir::text(function.domain, " ", function.name, " ", function.overload)] = attributes_of(function);
  }
  const auto check = [&](const ir::Node& node) {
    const auto found = known.find(ir::text(node.domain, " ", node.op_type, " ", node.overload));
    if (found != known.end()) refuse_unread(node, found->second);
  };
  for_each_node(*model.graph, check);
  for (const ir::Function& function : model.functions) for_each_node(*function.body, check);
}

void check_attributes(const ir::Graph& graph, const Registry& registry) {
  for_each_node(graph, [&](const ir::Node& node) {
    if (node.is("Plugin") || (node.attributes.empty() && node.subgraphs().empty())) return;
    if (registry.custom() != nullptr && registry.custom()->has(node.domain, node.op_type, node.opset)) return;
    std::vector<std::string> read;
    try {
      const ir::AttributeLookups lookups(node.attributes);
      registry.create(node);
      read = lookups.names();
    } catch (const ir::Failure&) {
      return;  // It fails again, with this cause, if the node is needed.
    }
    refuse_unread(node, read);
  });
}

}  // namespace minirt::runtime
