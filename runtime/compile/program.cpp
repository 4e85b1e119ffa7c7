#include "compile/program.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>

#include "compile/precision/precision.h"
#include "ir/graph.h"
#include "passes/queries.h"

namespace minirt::runtime {
namespace {

NodeLabel label_of(const ir::Node& node) {
  const bool lowered = node.domain == kPrivateDomain;
  const auto is_output = [](const ir::Value* value) { return value != nullptr && value->is_graph_output(); };
  return {.name = node.display_name(),
          .operation = lowered ? node.attributes.get_string(kOperationAttribute, node.op_type) : node.op_type,
          .widths = precision::kHasFloat16 ? precision::widths_of(node) : NodeWidths(),
          .gives_output = std::ranges::any_of(node.outputs(), is_output)};
}

/// Whether the instruction reads that input only to know what to do.
bool is_steered_by(const Program& program, const Instruction& instruction, std::size_t input) {
  if (instruction.kind == Instruction::Kind::Branch) return true;
  const std::string& operation = instruction.label.operation;
  if (passes::lists("ConstantOfShape Range", operation)) return true;
  if (input > 0 && passes::lists("Expand Pad Reshape Resize Slice Split Squeeze Tile TopK Unsqueeze", operation)) {
    return true;
  }
  return !passes::lists("Shape Size", operation) && std::ranges::all_of(instruction.outputs, [&](SlotId slot) {
    return slot == kNoSlot || program.slots[slot].only_steers;
  });
}

void mark_what_only_steers(Program& program) {
  for (Slot& slot : program.slots) slot.only_steers = slot.outputs.empty();
  for (const Instruction& instruction : std::views::reverse(program.code)) {
    for (std::size_t input = 0; input < instruction.inputs.size(); ++input) {
      const SlotId slot = instruction.inputs[input];
      if (slot != kNoSlot && !is_steered_by(program, instruction, input)) program.slots[slot].only_steers = false;
    }
  }
}

}  // namespace

std::string NodeLabel::describe() const { return ir::text("node '", name, "' (", operation, ")"); }

/// One program in the making.
class ProgramCompiler::Unit {
 public:
  explicit Unit(ProgramCompiler& compiler) : compiler_(compiler) {}

  Program compile(const ir::Graph& graph, const std::vector<ir::Value*>& captures) && {
    for (const ir::Value* input : graph.inputs()) program_.inputs.push_back(define(input));
    for (const ir::Value* capture : captures) program_.inputs.push_back(define(capture));
    for (const ir::Value* input : graph.inputs()) {
      const ValueType& type = input->type;
      program_.has_fixed_shape.push_back(graph.owner() == nullptr && type.shape && ir::is_concrete(*type.shape));
    }
    program_.has_fixed_shape.resize(program_.inputs.size());
    program_.fixed_shapes = graph.owner() == nullptr && std::ranges::all_of(program_.has_fixed_shape, std::identity());
    add_nodes(graph);
    program_.outputs = read(graph.outputs());
    for (std::size_t i = 0; i < program_.outputs.size(); ++i) program_.slots[program_.outputs[i]].outputs.push_back(i);
    // Only a device needs it, and a build without float16 has none.
    if (precision::kHasFloat16) mark_what_only_steers(program_);
    return std::move(program_);
  }

 private:
  int position() const { return static_cast<int>(program_.code.size()); }

  /// The outputs of a node come one after the other, and its label takes a look at them all.
  NodeLabel origin_of(const ir::Value& value) {
    if (value.producer() == nullptr) return {value.name, value.is_graph_input() ? "input" : "initializer"};
    if (std::exchange(labelled_, value.producer()) != value.producer()) label_ = label_of(*labelled_);
    return label_;
  }

  SlotId define(const ir::Value* value) {
    if (value == nullptr) return kNoSlot;
    const auto [entry, added] = slots_.try_emplace(value, static_cast<SlotId>(program_.slots.size()));
    if (added) program_.slots.push_back({value->name, origin_of(*value)});
    return entry->second;
  }

  std::vector<SlotId> define(const std::vector<ir::Value*>& values) {
    std::vector<SlotId> slots;
    slots.reserve(values.size());
    for (const ir::Value* value : values) slots.push_back(define(value));
    return slots;
  }

  void define_constant(const ir::Value& value) {
    const Tensor* tensor = value.constant();
    if (tensor == nullptr) {
      fail(ErrorCode::Unsupported, "tensor '", value.name, "' is of type ", value.type.dtype,
           ", which is not supported");
    }
    std::shared_ptr<Constant>& constant = compiler_.constants_[&value];
    if (!constant) constant = std::make_shared<Constant>(*tensor);
    Slot& slot = program_.slots[define(&value)];
    slot.constant = constant;
    slot.constant_shape = tensor->shape();
    slot.sole_use = value.uses().size() == 1;
  }

  /// For the instruction that is added next.
  std::vector<SlotId> read(const std::vector<ir::Value*>& values) {
    for (const ir::Value* value : values) {
      if (value == nullptr) continue;
      if (!slots_.contains(value)) define_constant(*value);
      program_.slots[slots_[value]].last_use = position();
    }
    return define(values);
  }

  void add_nodes(const ir::Graph& graph) {
    for (const ir::Node& node : graph.nodes()) {
      try {
        CreatedOperator op = compiler_.registry_.create(node);
        if (node.is("If") && op.entry != nullptr) {
          add_if(node);
        } else {
          add_apply(node, std::move(op));
        }
      } catch (...) {
        ir::rethrow_within(label_of(node).describe());
      }
    }
  }

  void add_apply(const ir::Node& node, CreatedOperator op) {
    std::vector<ir::Value*> inputs = node.inputs();
    std::shared_ptr<const Program> body;
    if (op.op->has_body()) {
      std::vector<ir::Value*> captures = node.captures();
      std::erase_if(captures, [](const ir::Value* value) { return value->constant() != nullptr; });
      body = std::make_shared<Program>(compiler_.compile(*node.subgraph("body"), captures));
      inputs.insert(inputs.end(), captures.begin(), captures.end());
    }
    add({Instruction::Kind::Apply, label_of(node), std::move(op), read(inputs), define(node.outputs()), 0, body});
  }

  void add_if(const ir::Node& node) {
    const int branch = add({Instruction::Kind::Branch, label_of(node), {}, read({node.input(0)})});
    const int then_join = add_branch(node, *node.subgraph("then_branch"));
    program_.code[branch].target = position();
    const int else_join = add_branch(node, *node.subgraph("else_branch"));
    program_.code[then_join].target = program_.code[else_join].target = position();
  }

  int add_branch(const ir::Node& node, const ir::Graph& branch) {
    add_nodes(branch);
    return add({Instruction::Kind::Join, label_of(node), {}, read(branch.outputs()), define(node.outputs())});
  }

  int add(Instruction instruction) {
    program_.code.push_back(std::move(instruction));
    return position() - 1;
  }

  ProgramCompiler& compiler_;
  Program program_;
  std::unordered_map<const ir::Value*, SlotId> slots_;
  const ir::Node* labelled_ = nullptr;
  NodeLabel label_;
};

Program ProgramCompiler::compile(const ir::Graph& graph, const std::vector<ir::Value*>& captures) {
  return Unit(*this).compile(graph, captures);
}

}  // namespace minirt::runtime
