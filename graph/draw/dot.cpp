#include "draw/dot.h"

#include <unordered_map>
#include <vector>

#include "draw/labels.h"
#include "ir/failure.h"

namespace minirt::draw {
namespace {

constexpr std::string_view kPreamble = R"(digraph model {
  graph [fontname="Helvetica", fontsize=11, ranksep=0.3, nodesep=0.3];
  node [fontname="Helvetica", fontsize=12, shape=box, style="rounded,filled", color="#8a94a0", margin="0.12,0.06"];
  edge [fontname="Helvetica", fontsize=9, color="#5c6670", arrowsize=0.7];
)";

constexpr std::string_view kInputStyle = R"(style=filled, fillcolor="#d8f0d8")";
constexpr std::string_view kOutputStyle = R"(style=filled, fillcolor="#fbe0d4")";

/// Weights are listed in their readers' boxes, since a shape for each would hide the flow of data.
bool is_weight(const ir::Value& value) {
  return value.producer() == nullptr && (value.initializer || !value.is_graph_input());
}

/// The nodes that do most of the arithmetic stand out.
const char* colour_of(const ir::Node& node) {
  if (!node.subgraphs().empty()) return "#e8dcf4";
  for (const std::string_view heavy : {"Conv", "MatMul", "Gemm", "Einsum", "LSTM", "GRU", "RNN", "Attention"}) {
    if (node.op_type.find(heavy) != std::string::npos) return "#cfe2f8";
  }
  return "#f3f4f6";
}

std::string small_line(const std::string& markup) {
  return markup.empty() ? "" : ir::text(R"(<br/><font point-size="9">)", markup, "</font>");
}

std::string title(std::string_view text) { return ir::text("<b>", escaped(text.empty() ? "?" : text), "</b>"); }

class DotWriter {
 public:
  std::string write(const ir::Graph& graph) {
    write_graph(graph);
    return ir::text(kPreamble, shapes_, edges_, "}\n");
  }

 private:
  /// Returns the shapes of its outputs.
  std::vector<int> write_graph(const ir::Graph& graph) {
    for (const ir::Value* input : graph.inputs()) {
      if (!is_weight(*input)) sources_[input] = add_terminal(*input, kInputStyle);
    }
    for (const ir::Node& node : graph.nodes()) write_node(node);
    std::vector<int> outputs;
    for (const ir::Value* output : graph.outputs()) {
      outputs.push_back(add_terminal(*output, kOutputStyle));
      add_edge(*output, outputs.back(), false);
    }
    return outputs;
  }

  void write_node(const ir::Node& node) {
    std::string label = title(node.domain.empty() ? node.op_type : ir::text(node.domain, "::", node.op_type));
    label += small_line(escaped(node.display_name()));
    for (const ir::Value* input : node.inputs()) {
      if (input != nullptr && is_weight(*input)) label += small_line(ir::text("<i>", constant_label(*input), "</i>"));
    }
    for (const ir::Attribute& attribute : node.attributes) label += small_line(attribute_label(node, attribute));
    const int shape = add_shape(label, ir::text("fillcolor=\"", colour_of(node), "\""));

    for (const ir::Value* input : node.inputs()) {
      if (input != nullptr) add_edge(*input, shape, true);
    }
    for (const ir::Value* output : node.outputs()) sources_[output] = shape;
    for (const ir::Subgraph& subgraph : node.subgraphs()) write_subgraph(subgraph, shape);
  }

  void write_subgraph(const ir::Subgraph& subgraph, int owner) {
    shapes_ += ir::text("  subgraph cluster_", count_++, " {\n  label=<", title(subgraph.attribute),
                        R"(>; style="rounded,dashed"; color="#8a6db0";)", "\n");
    for (const int output : write_graph(*subgraph.graph)) {
      edges_ += ir::text("  n", output, " -> n", owner, R"( [style=dashed, color="#8a6db0"];)", "\n");
    }
    shapes_ += "  }\n";
  }

  int add_terminal(const ir::Value& value, std::string_view style) {
    return add_shape(title(value.name) + small_line(type_label(value)), style);
  }

  int add_shape(const std::string& label, std::string_view style) {
    shapes_ += ir::text("  n", count_, " [label=<", label, ">, ", style, "];\n");
    return count_++;
  }

  /// An input's own shape already shows its type.
  void add_edge(const ir::Value& value, int target, bool show_type) {
    const auto source = sources_.find(&value);
    if (source == sources_.end()) return;
    const std::string type = show_type && value.producer() != nullptr ? type_label(value) : "";
    edges_ += ir::text("  n", source->second, " -> n", target, type.empty() ? "" : " [label=< " + type + ">]", ";\n");
  }

  // Edges come last, because one inside a cluster would pull both of its ends in.
  std::string shapes_;
  std::string edges_;
  int count_ = 0;
  std::unordered_map<const ir::Value*, int> sources_;
};

}  // namespace

std::string to_dot(const ir::Graph& graph) { return DotWriter().write(graph); }

}  // namespace minirt::draw
