// An ONNX model as a graph: to look through, edit, optimize, draw and save. It needs C++17.
//
//   Result<Graph> graph = Graph::load("model.onnx");
//   if (!graph) return report(graph.error());
//   for (const NodeInfo& node : graph->nodes()) {
//     if (node.op_type != "Relu") continue;
//     if (Status done = graph->retype(node.outputs[0].name, {"Clip", {0, 6}}); !done) return report(done.error());
//   }
//   Result<Model> model = graph->to_model();
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "minirt/export.h"
#include "minirt/model.hpp"
#include "minirt/reserved.hpp"
#include "minirt/result.hpp"
#include "minirt/tensor.hpp"

namespace minirt {

/// A domain that the model imports.
struct OpsetInfo {
  /// Empty for standard ONNX.
  std::string domain;
  int version = 0;
};

/// Its type is what inference proves, completed by what the file declares. An omitted input or output has no name.
struct GraphTensor : TensorInfo {
  /// The elements of an initializer, which are shared with the graph: do not write to them.
  std::optional<Tensor> initializer;
};

/// ONNX stores a double as a float. std::monostate stands for a kind that is only carried along, such as a type.
using AttributeValue = std::variant<std::monostate, std::int64_t, double, std::string, Tensor,
                                    std::vector<std::int64_t>, std::vector<float>, std::vector<std::string>>;

struct Attribute {
  std::string name;
  AttributeValue value;
};

/// The typed attributes that an operator gets from a `Plugin` node's `info`. None unless that is a JSON object.
MINIRT_API Result<std::vector<Attribute>> plugin_info_attributes(const std::string& info);

struct NodeInfo;

/// A branch or a loop body.
struct SubgraphInfo {
  /// Such as "then_branch".
  std::string attribute;
  std::vector<GraphTensor> inputs;
  std::vector<GraphTensor> outputs;
  std::vector<NodeInfo> nodes;
};

struct NodeInfo {
  /// May be empty.
  std::string name;
  /// Empty for standard ONNX.
  std::string domain;
  std::string op_type;
  /// The model's version of that domain.
  int opset = 0;
  std::vector<GraphTensor> inputs;
  std::vector<GraphTensor> outputs;
  std::vector<Attribute> attributes;
  std::vector<SubgraphInfo> subgraphs;
  /// Whether its operator is built in, is one of the custom operators given to load(), or is a function of the model.
  bool is_supported = false;
  Reserved reserved = {};
};

/// An input for a node: a tensor's name, "" to omit it, or a new constant. A Tensor is copied. A constant takes the
/// type that a standard operator wants in its place; for any other, a number takes that of the node's first input.
using Operand = std::variant<std::string, Tensor, std::int64_t, double>;

/// What a node computes: {"Clip", {0, 6}}, or {"LeakyRelu", {}, {{"alpha", 0.1}}}.
struct Operation {
  std::string op_type;
  /// They follow the inputs that the edit itself supplies.
  std::vector<Operand> inputs = {};
  /// Those of a standard operator are checked, and converted to the kind that it takes: 1 to 1.0, or to [1].
  std::vector<Attribute> attributes = {};
  /// One that the model does not import yet is imported at version 1.
  std::string domain = {};
};

/// A fixed size, a symbol such as "batch", or -1 for one that is open and has no name.
using Dimension = std::variant<std::int64_t, std::string>;

/// For Graph::join(): a tensor of this graph, usually one of its outputs, and the other graph's input that it feeds.
struct Connection {
  std::string output;
  std::string input;
};

/// One rewrite of Graph::optimize().
struct PassInfo {
  std::string name;
  std::string description;
  /// The others can change ties, the interface or the cost, so they run only when named.
  bool is_default = false;
};

/// The values of OptimizeOptions::passes.
MINIRT_API std::vector<PassInfo> optimizer_passes();

struct OptimizeOptions {
  /// If not empty, these passes run and no others.
  std::vector<std::string> passes;
  /// These do not run.
  std::vector<std::string> skipped_passes;
  /// First turns inputs that have a default into constants. Old exports list every weight so.
  bool freeze_initializers = false;
  /// First replaces each call of one of the model's functions by its body.
  bool inline_functions = false;
  /// By how much one rewrite may grow the constants. The default is 1 MiB.
  std::optional<std::size_t> max_folded_bytes;
  Reserved reserved = {};
};

struct OptimizeReport {
  struct Pass {
    std::string name;
    std::size_t rewrites = 0;
  };
  /// The passes that changed something.
  std::vector<Pass> passes;
  Reserved reserved = {};
};

/// Keeps whatever it does not touch, and needs no kernel for an operator that it only carries along. It serves one
/// thread at a time, and one that has been moved from can only be assigned to or destroyed.
class MINIRT_API Graph {
 public:
  /// A model with invalid nodes loads, so that it can be mended. Of the options only these apply: input_shapes,
  /// external_data_folder, plugins, operators, allow_newer_opset, memory_limit and allocator.
  static Result<Graph> load(const std::string& path, const ModelOptions& options = {});
  static Result<Graph> load_from_memory(const void* data, std::size_t size, const ModelOptions& options = {});

  Graph(Graph&& other) noexcept;
  Graph& operator=(Graph&& other) noexcept;
  ~Graph();

  // Listings. Each is a copy, so the graph may be edited while you go through one.

  std::vector<OpsetInfo> opsets() const;
  Result<std::vector<MetadataEntry>> metadata() const;
  std::vector<GraphTensor> inputs() const;
  std::vector<GraphTensor> outputs() const;
  /// Those of the main graph, in an order in which they can run.
  std::vector<NodeInfo> nodes() const;
  /// Those of the main graph, and then those of its subgraphs.
  std::vector<GraphTensor> tensors() const;

  /// A drawing in Graphviz's language.
  Result<std::string> to_dot() const;

  // Edits. They reach into subgraphs, add no node that was not asked for, and leave the graph's outputs their names.
  // One that fails changes nothing. Between edits the graph may be invalid.
  //
  // `node` is a node's name, the name of one of its outputs, or "Conv#2" for the third Conv. A tensor goes by its name,
  // or by "Conv#2" for that node's first output. "Conv#all" stands for every Conv in insert(), remove(), retype(),
  // set_node_input(), set_attribute() and remove_attribute().

  /// Cuts the graph at these tensors, which become its first inputs. Former inputs stay if an output needs them.
  Status set_inputs(const std::vector<std::string>& tensors);
  /// A further input, which stays even if nothing reads it.
  Status add_input(const std::string& name, const std::vector<Dimension>& shape, DType dtype);
  /// Exactly these tensors are the outputs.
  Status set_outputs(const std::vector<std::string>& tensors);
  /// Declares the shape of an input or an output, and its type too unless that is DType::Undefined. Where
  /// nodes spell out a size that an input had, finish_edits() rewrites them, or fails if it cannot be sure.
  Status set_shape(const std::string& tensor, const std::vector<Dimension>& shape, DType dtype = DType::Undefined);
  /// Renames a tensor or, if none has that name, a node.
  Status rename(const std::string& old_name, const std::string& new_name);
  /// Gives an initializer or a Constant a copy of `value`, converted to the type that it has. A scalar fills the shape
  /// that it has; any other tensor brings its own.
  Status set_weight(const std::string& tensor, const Tensor& value);
  /// Appends a copy of `other`, whose edits are finished first. What is not connected stays an input or an output, and
  /// a name that is taken gets a suffix. Fails unless there is an opset at which both graphs keep their meaning.
  /// This graph's nodes first follow any new sizes of its inputs, as in finish_edits(), even if the join then fails.
  Status join(Graph& other, const std::vector<Connection>& connections);

  /// A new node reads `tensor`, and what read that before reads the new node. Gives the name of its output.
  Result<std::string> insert(const std::string& tensor, const Operation& operation);
  /// The region between the tensors `inputs` and `outputs` becomes one node.
  Status replace(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs,
                 const Operation& operation);
  /// A new node with new tensors as its outputs. It lasts only if something comes to read one. "" omits an output.
  Status add_node(const Operation& operation, const std::vector<std::string>& outputs);
  /// Bypasses a node: what read its first output reads its first input that is not a constant.
  Status remove(const std::string& node);

  /// Changes a node's operator. It keeps its inputs, and those attributes that the new operator has too.
  Status retype(const std::string& node, const Operation& operation);
  /// Replaces one input of a node, or adds one at the end.
  Status set_node_input(const std::string& node, std::size_t index, const Operand& input);
  /// Adds the attribute, or replaces the one of that name.
  Status set_attribute(const std::string& node, const Attribute& attribute);
  Status remove_attribute(const std::string& node, const std::string& attribute);

  /// Drops what no output needs, sorts the nodes, infers types, and fails if the graph is invalid, or if the edits
  /// have put a node at odds with the model's opset.
  Status finish_edits();

  // These call finish_edits() first, if there have been edits since it last succeeded.

  /// Simplifies the graph, which stays standard ONNX. A failure leaves it as it was.
  Result<OptimizeReport> optimize(const OptimizeOptions& options = {});
  /// Writes an ONNX file; a failure leaves any old one whole. If the model had external data, or exceeds 2 GiB,
  /// its weights go to a second file, `path` + ".data".
  Status save(const std::string& path);
  /// The bytes of an ONNX file that holds its own weights.
  Result<std::string> save_to_memory();
  /// Loads the graph to run it. Later edits do not affect the result.
  Result<Model> to_model(const ModelOptions& options = {});
  /// A graph that is edited independently. The two share their weights.
  Result<Graph> clone();

 private:
  struct MINIRT_HIDDEN State;

  explicit Graph(std::unique_ptr<State> state) noexcept;

  std::unique_ptr<State> state_;
};

}  // namespace minirt
