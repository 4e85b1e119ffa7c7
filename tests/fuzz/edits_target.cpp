#include <cmath>
#include <string>
#include <vector>

#include "fuzz/harness.h"
#include "fuzz/targets.h"
#include "minirt/graph.hpp"
#include "onnx/export.h"
#include "ops/registry.h"
#include "support/graph_text.h"

namespace minirt::fuzz {
namespace {

using Names = std::vector<std::string>;
using std::int64_t;

constexpr int kMostEdits = 8;

/// They share some names, and differ in their opsets.
constexpr std::string_view kOriginals[] = {
    R"(opset 13; input x: float32[1,2,4,4]; const w: float32[2,2,1,1] = random; const b: float32[2] = random
       c = Conv(x, w, b); r = Relu(c); a = Add(r, x); y = Reshape(a, int64[2]{1,32}); output y, c)",
    R"(opset 17; input x: float32[?,4]; input on: bool[] = {1}; const w: float32[4,4] = random; m = MatMul(x, w)
       y = If(on, then_branch={ t = Relu(m); output t }, else_branch={ u = Add(m, x); output u }); output y)",
    R"(opset 11; input x: float32[2,4]; k = Constant(value=float32[4]{1,2,3,4}); a, b = Split(x, axis=0)
       y = Loop(int64[]{2}, _, a, body={ input i: int64[]; input go: bool[]; input s: float32[1,4]
                                         t = Mul(s, k); on = Identity(go); output on, t })
       z = Softmax(b, axis=1); output y, z)",
    R"(opset 21; input x: float32[1,4,6]; s = Shape(x); n = Gather(s, int64[1]{0}); h = Concat(n, int64[3]{4,2,3}, axis=0)
       r = Reshape(x, h); t = Transpose(r, perm=[0,2,1,3]); e = Expand(t, int64[4]{1,2,4,3})
       q = QuantizeLinear(e, float32[]{0.1}); y = DequantizeLinear(q, float32[]{0.1}); output y, x)"};

Result<Graph> load_graph(std::string_view bytes) {
  return Graph::load_from_memory(bytes.data(), bytes.size(), {.memory_limit = kMemoryLimit});
}

Graph any_original(Choices& choices) {
  static const Names files = [] {
    Names all;
    for (const std::string_view text : kOriginals) all.push_back(onnx::export_bytes(test::parse_model(text)));
    return all;
  }();
  return unwrap(load_graph(choices.among(files)));
}

/// What a graph lists: as text that a failed edit must not change, and the names in that.
struct Listing {
  explicit Listing(const Graph& graph) {
    add({.inputs = graph.inputs(), .outputs = graph.outputs(), .nodes = graph.nodes()});
  }

  void add(const std::vector<GraphTensor>& tensors) {
    for (const GraphTensor& tensor : tensors) {
      text += ir::text(tensor.name, ":", tensor.dtype, std::span<const int64_t>(tensor.shape.value_or(Shape{})), " ");
      names.push_back(tensor.name);
    }
    text += "; ";
  }

  void add(const SubgraphInfo& graph) {
    add(graph.inputs);
    for (const NodeInfo& node : graph.nodes) {
      text += ir::text("\n", node.name, " ", node.domain, " ", node.op_type, " ", node.opset, " ");
      for (const Attribute& attribute : node.attributes) text += attribute.name + " ";
      op_types.push_back(node.op_type);
      add(node.inputs);
      add(node.outputs);
      for (const SubgraphInfo& inner : node.subgraphs) add(inner);
    }
    add(graph.outputs);
  }

  std::string text;
  Names names = {"new"};
  Names op_types = {"Relu", "Add", "Identity", "Clip", "Cast", "Transpose", "Constant", "If"};
};

class Editor {
 public:
  Editor(Graph& graph, Choices& choices) : graph_(graph), choices_(choices), before_(graph) {}

  void edit() {
    const Status done = any_edit();
    expect_no_defect(done);
    if (done) return;
    const std::string after = Listing(graph_).text;
    expect(after == before_.text, "an edit fails with \"", done.error().message, "\", and changes\n", before_.text,
           "\nto\n", after);
  }

 private:
  Status any_edit() {
    const std::string target = name();
    switch (choices_.below(16)) {
      case 0:
        return graph_.set_inputs(names());
      case 1:
        return graph_.set_outputs(names());
      case 2:
        return graph_.rename(target, name());
      case 3:
        return graph_.set_weight(target, tensor());
      case 4:
        return graph_.insert(target, operation());
      case 5:
        return graph_.remove(target);
      case 6:
        return graph_.retype(target, operation());
      case 7:
        return graph_.set_attribute(target, attribute());
      case 8:
        return graph_.remove_attribute(target, attribute().name);
      case 9: {
        const std::vector<Dimension> shape = dimensions();
        return graph_.add_input(target, shape, dtype());
      }
      case 10: {
        const std::vector<Dimension> shape = dimensions();
        return graph_.set_shape(target, shape, choices_.one_in(4) ? dtype() : DType::Undefined);
      }
      case 11: {
        const Names outputs = names();
        return graph_.replace({target}, outputs, operation());
      }
      case 12: {
        const Names outputs = names();
        return graph_.add_node(operation(), outputs);
      }
      case 13: {
        const std::size_t index = choices_.one_in(16) ? SIZE_MAX : choices_.below(4);
        return graph_.set_node_input(target, index, operand());
      }
      case 14: {
        Graph other = any_original(choices_);
        std::vector<Connection> connections;
        for (const std::string& output : names()) connections.push_back({output, choices_.one_in(4) ? name() : "x"});
        // A join first follows new sizes, whatever comes of it. So does this one, which fails.
        expect(!graph_.join(other, {{"", ""}}), "a tensor without a name is joined");
        before_ = Listing(graph_);
        return graph_.join(other, connections);
      }
      default:
        // This may get some way before it fails.
        expect_no_defect(choices_.one_in(2) ? graph_.finish_edits() : Status(graph_.optimize()));
        return {};
    }
  }

  std::string name() {
    constexpr const char* kOdd[] = {"", "new", "other", "#", "Relu#-1", "Add#99999999999999999999", "a\"\\\n\xff"};
    if (choices_.one_in(8)) return choices_.among(kOdd);
    if (!choices_.one_in(6)) return choices_.among(before_.names);
    const std::string op_type = choices_.among(before_.op_types);
    return op_type + (choices_.one_in(2) ? "#all" : "#0");
  }

  Names names() {
    Names list(choices_.one_in(3) ? choices_.below(4) : 1);
    for (std::string& each : list) each = name();
    return list;
  }

  int64_t integer() {
    constexpr int64_t kExtremes[] = {INT64_MIN, INT64_MAX, INT32_MAX, int64_t{1} << 40, 65536};
    return choices_.one_in(8) ? choices_.among(kExtremes) : choices_.between(-2, 8);
  }

  double real() {
    constexpr double kReals[] = {0, 0.5, -1.5, 6, 1e300, -3e38, INFINITY, NAN};
    return choices_.among(kReals);
  }

  DType dtype() { return choices_.one_in(2) ? static_cast<DType>(choices_.between(-1, 30)) : DType::Float32; }

  std::vector<Dimension> dimensions() {
    std::vector<Dimension> shape(choices_.one_in(16) ? 13 : choices_.below(5));
    for (Dimension& dimension : shape) dimension = choices_.one_in(4) ? Dimension(name()) : Dimension(integer());
    return shape;
  }

  Tensor tensor() {
    Shape shape(choices_.below(3));
    for (int64_t& length : shape) length = choices_.between(0, 4);
    const Result<Tensor> zeros = Tensor::zeros(dtype(), shape);
    return zeros ? *zeros : Tensor();
  }

  Operand operand() {
    if (choices_.one_in(2)) return name();
    if (choices_.one_in(3)) return tensor();
    return choices_.one_in(2) ? Operand(integer()) : Operand(real());
  }

  Attribute attribute() {
    constexpr const char* kNames[] = {"axis",    "alpha", "perm", "to",          "value",
                                      "strides", "mode",  "body", "then_branch", ""};
    const char* const key = choices_.among(kNames);
    switch (choices_.below(8)) {
      case 0:
        return {key, real()};
      case 1:
        return {key, name()};
      case 2:
        return {key, tensor()};
      case 3:
        return {key, std::vector{integer(), integer()}};
      case 4:
        return {key, choices_.one_in(2) ? AttributeValue(names()) : AttributeValue()};
      default:
        return {key, integer()};
    }
  }

  Operation operation() {
    Operation made{choices_.among(before_.op_types)};
    if (choices_.one_in(2)) {
      const runtime::OperatorEntry& entry = *choices_.among(runtime::Registry::entries());
      made = {.op_type = std::string(entry.name), .domain = std::string(entry.domain)};
    }
    while (choices_.one_in(3)) made.inputs.push_back(operand());
    while (choices_.one_in(4)) made.attributes.push_back(attribute());
    return made;
  }

  Graph& graph_;
  Choices& choices_;
  Listing before_;
};

}  // namespace

void try_edits(std::string_view bytes) {
  Choices choices(bytes);
  Graph graph = any_original(choices);
  for (int i = 0; i < kMostEdits && choices.are_left(); ++i) Editor(graph, choices).edit();
  expect_no_defect(graph.to_dot());
  const Result<std::string> file = graph.save_to_memory();
  expect_no_defect(file);
  if (!file) return;
  const Status reread = load_graph(*file);
  if (!reread)
    expect(reread.error().code == ErrorCode::OutOfMemory, "what was saved is refused: ", reread.error().message);
  try_model(*file);
}

}  // namespace minirt::fuzz
