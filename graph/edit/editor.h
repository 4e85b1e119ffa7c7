// Surgery on a model. minirt/graph.hpp describes each edit, and how nodes and tensors are named.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "edit/operation.h"
#include "edit/references.h"
#include "edit/types.h"
#include "ir/function_ref.h"
#include "ir/model.h"
#include "ir/semantics.h"
#include "sizes/resizer.h"

namespace minirt::edit {

using Names = std::vector<std::string>;

/// Each edit checks its arguments before it changes anything. Whether the graph is valid is left to finish().
class Editor {
 public:
  /// `semantics` must outlive the editor.
  Editor(ir::Model model, const ir::Semantics& semantics);

  /// Goes on with another model, which is sorted and valid, and has its types.
  void restart_with(ir::Model model);

  /// Sorted and with its types inferred, as far as it is valid.
  const ir::Model& current();
  /// After finish(), if there have been edits since.
  const ir::Model& finished();
  /// The same as it is to be written. Fails if the edits have left an input or an output without a type or a rank.
  ir::Model for_file();

  // The interface: editor_interface.cpp.

  void set_inputs(const Names& tensors);
  void add_input(const std::string& name, const ir::Declaration& declaration);
  void set_outputs(const Names& tensors);
  /// An undefined element type stays as it was.
  void set_shape(const std::string& tensor, const ir::Declaration& declaration);
  void rename(const std::string& old_name, const std::string& new_name);
  void set_weight(const std::string& tensor, const ir::Tensor& contents);

  /// In editor_join.cpp. `guest` is sorted and has its types, and what it carries is added to what this model does.
  /// Each of `outputs` feeds the guest's input that has its place in `inputs`.
  void join(ir::Model guest, const Names& outputs, const Names& inputs);

  // Nodes: editor_nodes.cpp.

  std::string insert(const std::string& tensor, const Operation& operation);
  void replace(const Names& inputs, const Names& outputs, const Operation& operation);
  void add_node(const Operation& operation, const Names& outputs);
  void remove(const std::string& reference);
  void retype(const std::string& reference, const Operation& operation);
  void set_node_input(const std::string& reference, std::size_t index, const Operand& input);
  void set_attribute(const std::string& reference, const ir::Attribute& attribute);
  void remove_attribute(const std::string& reference, const std::string& attribute);

  /// Drops what no output needs, follows new input sizes, sorts, infers types, and fails if the graph is invalid.
  void finish();

 private:
  /// An Operation that has been checked.
  struct Recipe {
    std::string domain;
    std::string op_type;
    int opset;
    std::vector<ResolvedOperand> inputs;
    ir::Attributes attributes;
    std::size_t required_outputs = 0;
  };

  /// The main graph, with its order and its types up to date.
  ir::Graph& graph();
  /// The same for an edit. The first notes how things stand, to tell later what the edits have brought about.
  ir::Graph& graph_to_edit();
  static std::vector<ir::Value*> find_distinct(ir::Graph& scope, const Names& tensors);
  void require_new_tensor_name(const std::string& name);
  std::string unused_name(const std::string& wish);

  using NodeEdit = ir::FunctionRef<void(Editor&, ir::Node&)>;
  /// Edits the node that `reference` names, or all those of "Type#all", or else none.
  void edit_nodes(const std::string& reference, NodeEdit edit);
  std::string insert_after(ir::Value& value, const Operation& operation);
  void bypass(ir::Node& node);
  void change_operator(ir::Node& node, const Operation& operation);
  void change_input(ir::Node& node, std::size_t index, const Operand& input);
  /// Copies the guest into the main graph, and gives the copies of its inputs and of its outputs.
  std::pair<std::vector<ir::Value*>, std::vector<ir::Value*>> take_in(const ir::Graph& guest);

  Recipe check(const Operation& operation, ir::Graph& scope, const std::vector<ir::Value*>& first_inputs,
               const ir::Attributes& old_attributes = {});
  ir::Node& make_node(const Recipe& recipe, ir::Graph& scope);
  void apply(const Recipe& recipe, ir::Node& node);
  ir::Value* make_input(const ResolvedOperand& operand, ir::Node& node);

  /// Gives `successor` the name and the declaration of `value`, which is renamed.
  void hand_over_name(ir::Value& value, ir::Value& successor);
  /// After an edit of `node`, whose outputs still have the types that their readers knew.
  void note_change(const ir::Node& node);
  /// `value` stands where its readers knew the type `old`.
  void note_type_change(const ir::Value& value, const ir::ValueType& old);
  void note_edit(const ir::Graph& edited);

  /// Notes what is wrong with a node that no edit has touched.
  void excuse(const ir::Node& node);
  void excuse_faults_within_calls(const ir::Model& model);
  void drop_unused_inputs();
  /// Whether a size that an input had fixed has changed.
  bool is_resized() const;
  void follow_new_sizes();
  void check_conformity() const;
  void check_new_faults(const std::vector<InvalidNode>& invalid_nodes);

  ir::Model model_;
  const ir::Semantics& semantics_;
  bool is_finished_ = true;
  bool has_stale_order_ = false;
  bool has_stale_types_ = true;
  bool has_new_symbols_ = false;
  /// Inputs that stay though nothing reads them.
  std::unordered_set<const ir::Value*> kept_inputs_;
  /// A subgraph may never run, so an invalid node is refused only in those that have been edited.
  std::unordered_set<const ir::Graph*> edited_graphs_;
  /// Whether an input or an output lacked a type or a rank to begin with.
  bool was_undeclared_ = false;
  /// What was wrong with nodes before the first edit, which is not held against the edits.
  std::unordered_map<const ir::Node*, std::string> old_objections_;
  /// The same of what faults.h finds. These are noted only once.
  std::unordered_set<const ir::Node*> old_invalid_nodes_;
  std::vector<std::string> old_faults_within_calls_;
  bool has_noted_faults_ = false;
  /// Why the model may run, as the fault lies in a branch, but cannot be written; or "".
  std::string fault_in_branch_;
  /// It knows the sizes of all tensors before the first edit.
  std::optional<sizes::Resizer> resizer_;
  sizes::FormerShapes former_shapes_;
  /// Spares an edit of "Type#all" a search of the graph for each new name. The next edit drops it.
  std::optional<UnusedNames> names_in_batch_;
};

}  // namespace minirt::edit
