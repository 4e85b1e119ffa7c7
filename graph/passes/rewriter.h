// What a rule sees of the graph: guarded queries, and edits that keep names, types and order right.
//
//   // Before: Log(Softmax(x, axis))    After: LogSoftmax(x, axis)
//   bool fuse_consecutive_log_softmax(Rewriter& graph, Node& log) {
//     Node* softmax = graph.sole_producer(log.input(0), "Softmax");
//     if (softmax == nullptr) return false;
//     graph.replace(log, "LogSoftmax", softmax->inputs(), softmax->attributes);
//     return true;
//   }
//
// A rule best matches at the last node of its pattern and looks back. It may edit the node that it is given directly,
// and others through the Rewriter. It removes nothing: what it leaves unused goes once it has returned.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "ir/model.h"
#include "ir/semantics.h"
#include "passes/exactness.h"
#include "passes/simplify.h"

namespace minirt::passes {

using ir::Graph;
using ir::Node;
using ir::Value;

class Rewriter {
 public:
  Rewriter(ir::Model& model, const ir::Semantics& semantics, const Options& options, Exactness* exactness = nullptr);

  const ir::Semantics& semantics() const { return semantics_; }
  Purpose purpose() const { return purpose_; }
  /// The version of the standard operators that new nodes get.
  int opset() const;
  /// For a rule whose result rounds otherwise than what it replaces.
  const Exactness& exactness();

  // Queries. They accept null, and give null where there is no match.

  /// The standard `op_type` node that computes `value`, here or in an enclosing graph. It may have other readers.
  static Node* producer(const Value* value, std::string_view op_type);
  /// The node that computes `value`, if it can be fused into its reader: nothing else (no other input, graph output
  /// or subgraph) uses any of its outputs, and both are in one graph.
  static Node* sole_producer(const Value* value);
  static Node* sole_producer(const Value* value, std::string_view op_type, std::string_view domain = {});
  /// The node in the same graph that holds the only use of `value`.
  static Node* sole_consumer(const Value* value);
  /// The contents of an initializer that cannot be fed, or of a Constant node's `value`.
  static const ir::Tensor* constant(const Value* value);

  // Edits. New nodes and constants go ahead of the node that the rule was given, and rules then run on them too.

  /// Moves that place to just ahead of `node`.
  void insert_before(Node& node) { place_ = &node; }
  /// A new initializer, named after `hint`.
  Value* add_constant(ir::Tensor tensor, std::string_view hint = "constant");
  /// A new node with inferred types.
  Node& add_node(std::string_view op_type, std::vector<Value*> inputs, ir::Attributes attributes = {},
                 std::size_t output_count = 1, std::string_view domain = {});
  /// The output of a new standard node.
  Value* add(std::string_view op_type, std::vector<Value*> inputs, ir::Attributes attributes = {});
  /// Copies the nodes and initializers of a subgraph that has no inputs, and gives the copies of its outputs.
  std::vector<Value*> add_copy_of(const Graph& subgraph);

  /// Makes `node` compute its outputs in another way. Outside the standard domain it gets version 1.
  void replace(Node& node, std::string_view op_type, std::vector<Value*> inputs, ir::Attributes attributes = {},
               std::string_view domain = {});
  /// Gives `node` the name, operator, attributes and inputs of `producer`. It keeps its outputs.
  void absorb(Node& node, const Node& producer);
  void set_input(Node& node, std::size_t index, Value* value);

  /// Whatever used `value` uses `equal` instead, which must be computed by then. A graph output keeps its name, if
  /// need be through an Identity. Returns false if that is how things stood already.
  bool forward(Value& value, Value& equal);
  /// Forwards the first output to `equal`, unless another output is used.
  bool bypass(Node& node, Value* equal);
  /// Turns `value` into a constant of the same name.
  void fold(Value& value, ir::Tensor contents);
  /// Has the producer or initializer of `value` removed if nothing uses it, and then what only that used.
  void release(Value* value);
  /// The same for a node, even one without outputs.
  void release(Node& node);

  /// How many bytes of new constants may take the place of `replaced`, of which only the unshared ones are freed.
  std::size_t room_for_constants(const std::vector<Value*>& replaced) const;
  /// Books `bytes` of new constants, if there is room.
  bool reserve_constants(std::size_t bytes, const std::vector<Value*>& replaced);

  /// A whole-graph rule calls this after each rewrite, which counts it and removes what it left unused.
  void commit();

 private:
  friend class Driver;

  void update_types(Node& node);
  void refine_type(Value& value, const ir::ValueType& type);
  void touch_readers(const Value& value);
  bool must_keep_name(const Value& value) const;
  bool forward_through_identity(Value& value, Value& equal);
  void hand_over(Value& value, Value& successor);
  void set_inputs(Node& node, std::vector<Value*> inputs);
  bool is_used(const Node& node);
  void retire(Node& node);
  void erase_retired();

  ir::Model& model_;
  const ir::Semantics& semantics_;
  Purpose purpose_;
  std::size_t max_growth_;
  std::size_t total_growth_ = 0;
  std::size_t commits_ = 0;
  Node* place_ = nullptr;
  /// Without the caller's analysis, one is made for each sweep that asks.
  Exactness* given_exactness_;
  std::optional<Exactness> own_exactness_;
  /// The output at which a node with many was last found to be used.
  std::size_t last_used_output_ = 0;
  /// Nodes made since the driver last looked, and nodes whose types must be inferred again.
  std::vector<Node*> added_;
  std::unordered_set<const Node*> stale_;
  std::vector<Value*> released_;
  std::vector<Node*> retired_nodes_;
  std::unordered_set<Value*> retired_constants_;
};

}  // namespace minirt::passes
