// The graph is tried at the old sizes and at the new ones, and each node is judged by the difference. The other sizes
// change first, and then each batch alone, so that in any tensor the axis which changes is the one that holds it.
#include "sizes/resizer.h"

#include <algorithm>
#include <map>
#include <utility>

#include "passes/names.h"
#include "passes/rewriter.h"
#include "sizes/comparison.h"
#include "sizes/trial.h"

namespace minirt::sizes {
namespace {

/// Stands in for an open size, since the strides of most networks divide it.
constexpr std::int64_t kTrialLength = 224;
/// A size that is opened is tried at this multiple of the old one.
constexpr std::int64_t kTrialGrowth = 3;

/// The inputs at their former shapes, with some number for each open size.
ValueFacts former_inputs(const ir::Graph& graph, const FormerShapes& former) {
  ValueFacts facts;
  for (const ir::Value* input : graph.inputs()) {
    const auto found = former.find(input);
    if (input->initializer && found == former.end()) continue;
    Fact& fact = facts[input] = {.type = input->type, .is_fixed = false};
    if (found != former.end()) fact.type.shape = found->second;
    for (int axis = 0; fact.type.shape && axis < fact.type.shape->rank(); ++axis) {
      if ((*fact.type.shape)[axis] == ir::kUnknown) (*fact.type.shape)[axis] = axis == 0 ? 1 : kTrialLength;
    }
  }
  return facts;
}

/// The axis of an input that may be a batch which changes: the first, or else one that had size 1. Otherwise -1.
int batch_axis_of(const ir::Shape& was, const ir::Shape& is) {
  if (was.rank() != is.rank()) return -1;
  std::vector<int> changed;
  for (int axis = 0; axis < was.rank(); ++axis) {
    if (was[axis] != is[axis] && was[axis] != 0 && is[axis] != 0) changed.push_back(axis);
  }
  if (changed.empty()) return -1;
  // Among three axes or fewer that change together, the first may be a picture's channels or height.
  const bool leads = changed[0] == 0 && (changed.size() == 1 || was.rank() > 3 || was[0] == ir::kUnknown);
  return leads || was[changed[0]] == 1 ? changed[0] : -1;
}

/// Inputs whose batches change alike.
struct BatchGroup {
  std::vector<TensorAxis> members;
  bool was_fixed = false;
};

/// Judges the nodes of one trial against their facts in an earlier one.
class Judge {
 public:
  Judge(const ir::Model& model, const GraphFacts& before, Patches& patches, std::optional<BatchChange> batch,
        bool is_open)
      : model_(model), before_(before), patches_(patches), batch_(batch), is_open_(is_open) {}

  GraphFacts run(const ir::Semantics& semantics, const ValueFacts& inputs) {
    Trial trial(semantics, patches_, inputs);
    return trial.run(*model_.graph, [&](const ir::Node& node, NodeFacts& after) { judge(trial, node, after); });
  }

 private:
  void judge(const Trial& trial, const ir::Node& node, NodeFacts& after) {
    const auto found = before_.find(&node);
    if (found == before_.end() || found->second.inputs.size() != after.inputs.size()) return pass_on(after);
    if (node.is("If") || after.outputs.empty()) return;
    const Comparison both{node, found->second, after, batch_, is_open_};
    const bool is_traced = after.outputs[0].batch.origin.tensor != nullptr;
    const bool is_clear = !after.inputs.empty() && both.before.fault.empty() &&
                          both.before.inputs[0].shape() != nullptr && after.inputs[0].shape() != nullptr;

    std::vector<Patch> patches;
    if (node.is("Reshape") && is_clear && both.before.outputs[0].shape() != nullptr) {
      patches = reshape_patches(both);
    } else if (is_traced && both.before.fault.empty() && !node.is("Reshape")) {
      patches = batch_patches(both);
    }
    if (!patches.empty()) {
      patches_[&node].insert(patches_[&node].end(), patches.begin(), patches.end());
      after = trial.examine(node);
    }
    if (!is_traced) return;

    if (batch_->is_certain) refuse_unseen(both, is_clear);
    if (!after.fault.empty() && both.before.fault.empty() && (batch_->is_certain || !is_open_)) {
      refuse_sizes(node, is_open_ ? ir::text("at a batch size of ", batch_->to, ", ") : "", after.fault);
    }
    for (std::size_t i = 0; i < after.outputs.size(); ++i) {
      if (node.output(i) == nullptr) continue;
      const bool reshapes = is_clear && (node.is("Reshape") || node.is("Flatten"));
      after.outputs[i].batch = reshapes ? trace_through_reshape(both, !patches.empty()) : trace_through(both, i);
    }
  }

  static void pass_on(NodeFacts& facts) {
    const auto traced = std::ranges::find_if(facts.inputs, [](const Fact& input) { return input.batch.outer != 0; });
    for (Fact& output : facts.outputs) {
      if (traced != facts.inputs.end()) output.batch = traced->batch;
    }
  }

  /// Behind a custom operator, a Loop or a size that depends on data, and inside a function, no shape is known.
  void refuse_unseen(const Comparison& both, bool is_clear) const {
    const ir::Node& node = both.node;
    const bool is_seen = is_clear || both.after.inputs.empty() || both.after.inputs[0].batch.origin.tensor == nullptr;
    if (!is_seen && may_hold_batch(node, both.after.integers(sizes_input(node))) &&
        both.is_hard_coded(sizes_input(node))) {
      refuse_sizes(node, "the shape of its input is not known, so its sizes ", both.after.integers(sizes_input(node)),
                   " may hold the old batch size");
    }
    const bool is_call = std::ranges::any_of(model_.functions, [&](const ir::Function& function) {
      return function.name == node.op_type && function.domain == node.domain;
    });
    for (const ir::Function& function : model_.functions) {
      if (is_call) refuse_within(*function.body);
    }
  }

  void refuse_within(const ir::Graph& body) const {
    for (const ir::Node& node : body.nodes()) {
      for (const ir::Subgraph& inner : node.subgraphs()) refuse_within(*inner.graph);
      const ir::Value* sizes = node.input(sizes_input(node));
      const ir::Node* constant = passes::Rewriter::producer(sizes, "Constant");
      const ir::Tensor* tensor = passes::Rewriter::constant(sizes);
      // A list that is an argument or an attribute of the function may be anything.
      const bool is_given = sizes != nullptr && (sizes->is_graph_input() || constant != nullptr);
      const bool is_list = tensor != nullptr && tensor->dtype() == DType::Int64;
      if (is_given && may_hold_batch(node, is_list ? tensor->to_integers() : std::vector{batch_->from})) {
        refuse_sizes(node, "it lies in a function, and its sizes may hold the old batch size; inline the functions");
      }
    }
  }

  bool may_hold_batch(const ir::Node& node, const std::vector<std::int64_t>& sizes) const {
    if (sizes_input(node) == 0 || node.is("Expand") || sizes.empty() || sizes[0] <= 0) return false;
    const std::vector<std::int64_t> axes = node.attributes.get_ints("axes");
    return axes.empty() || std::ranges::find(axes, 0) != axes.end();
  }

  const ir::Model& model_;
  const GraphFacts& before_;
  Patches& patches_;
  std::optional<BatchChange> batch_;
  bool is_open_;
};

void apply_all(const Patches& patches, ir::Graph& graph, std::vector<ir::Node*>& patched) {
  for (ir::Node& node : graph.nodes()) {
    for (const ir::Subgraph& inner : node.subgraphs()) apply_all(patches, *inner.graph, patched);
    if (const auto found = patches.find(&node); found != patches.end()) {
      apply(found->second, node);
      patched.push_back(&node);
    }
  }
}

/// Takes the inputs from their former shapes to the new ones, a trial at a time.
class Journey {
 public:
  Journey(const ir::Model& model, const ir::Semantics& semantics, const GraphFacts& facts, const FormerShapes& former)
      : model_(model), semantics_(semantics), facts_(facts), inputs_(former_inputs(*model.graph, former)) {
    for (ir::Value* input : model.graph->inputs()) {
      const auto found = former.find(input);
      if (found == former.end() || !input->type.shape) continue;
      changed_.emplace_back(input, found->second);
      if (const int axis = batch_axis_of(found->second, *input->type.shape); axis >= 0) {
        BatchGroup& group = batches_[{(*inputs_[input].type.shape)[axis], (*input->type.shape)[axis]}];
        group.members.push_back({input, axis});
        group.was_fixed = group.was_fixed || found->second[axis] != ir::kUnknown;
      }
    }
  }

  Patches patches() && {
    change_other_sizes();
    for (const auto& [sizes, group] : batches_) change_batch(group, sizes.first, sizes.second);
    return std::move(patches_);
  }

 private:
  void change_other_sizes() {
    ValueFacts tried = inputs_;
    bool has_moved = false;
    bool was_fixed = false;
    bool is_open = false;
    for (const auto& [input, was] : changed_) {
      const ir::Shape& is = *input->type.shape;
      ir::Shape& shape = *inputs_[input].type.shape;
      ir::Shape& trial_shape = *tried[input].type.shape;
      if (was.rank() != is.rank()) {
        shape = trial_shape = *former_inputs(*model_.graph, {{input, is}})[input].type.shape;
        has_moved = was_fixed = true;
        continue;
      }
      for (int axis = 0, batch = batch_axis_of(was, is); axis < is.rank(); ++axis) {
        if (axis == batch || was[axis] == is[axis]) continue;
        has_moved = true;
        was_fixed = was_fixed || was[axis] != ir::kUnknown;
        is_open = is_open || is[axis] == ir::kUnknown;
        if (is[axis] != ir::kUnknown) shape[axis] = is[axis];
        trial_shape[axis] = is[axis] != ir::kUnknown ? is[axis] : ir::checked_multiply(was[axis], kTrialGrowth);
      }
    }
    if (was_fixed) Judge(model_, facts_, patches_, std::nullopt, is_open).run(semantics_, tried);
    if (has_moved && !batches_.empty()) move_on(Trial(semantics_, patches_, inputs_).run(*model_.graph));
  }

  void change_batch(const BatchGroup& group, std::int64_t from, std::int64_t size) {
    BatchChange change{from, size != ir::kUnknown ? size : ir::checked_multiply(from, kTrialGrowth)};
    for (const TensorAxis& member : group.members) {
      Fact& input = inputs_[member.tensor];
      (*input.type.shape)[member.axis] = change.to;
      input.batch = {member, 1};
      change.is_certain = change.is_certain || (member.axis == 0 && input.type.shape->rank() > 1);
    }
    move_on(group.was_fixed ? Judge(model_, facts_, patches_, change, size == ir::kUnknown).run(semantics_, inputs_)
                            : Trial(semantics_, patches_, inputs_).run(*model_.graph));
    for (const TensorAxis& member : group.members) inputs_[member.tensor].batch = {};
  }

  /// Exempt nodes stay so.
  void move_on(GraphFacts facts) {
    std::erase_if(facts, [this](const auto& entry) { return !facts_.contains(entry.first); });
    facts_ = std::move(facts);
  }

  const ir::Model& model_;
  const ir::Semantics& semantics_;
  GraphFacts facts_;
  ValueFacts inputs_;
  std::vector<std::pair<const ir::Value*, ir::Shape>> changed_;
  /// By their old and new size.
  std::map<std::pair<std::int64_t, std::int64_t>, BatchGroup> batches_;
  Patches patches_;
};

}  // namespace

bool changes_fixed_size(const ir::Shape& former, const ir::Shape& shape) {
  return former.rank() == shape.rank() && !std::ranges::equal(former, shape, [](std::int64_t was, std::int64_t is) {
           return was == ir::kUnknown || was == is;
         });
}

Resizer::Resizer(ir::Model& model, const ir::Semantics& semantics) : model_(model), semantics_(semantics) {
  const Patches none;
  facts_ = Trial(semantics, none, former_inputs(*model.graph, {})).run(*model.graph);
}

std::vector<ir::Node*> Resizer::follow(const FormerShapes& former) {
  std::vector<ir::Node*> patched;
  apply_all(Journey(model_, semantics_, facts_, former).patches(), *model_.graph, patched);
  if (!patched.empty()) passes::make_value_names_unique(*model_.graph);
  return patched;
}

}  // namespace minirt::sizes
