#include "execute/stage_planner.h"

#include <algorithm>

#include "compile/arrangement.h"
#include "compile/conversion.h"
#include "compile/inference.h"
#include "compile/node_planner.h"
#include "execute/stage_assembly.h"

namespace minirt::runtime {
namespace {

/// Smaller weights are not worth the trouble of freeing.
constexpr int64_t kLeastFreedElements = 4096;

class StagePlanner {
 public:
  StagePlanner(const Program& program, int position, Environment& environment)
      : program_(program), position_(position), flow_(environment), terms_(program.slots.size()) {}

  Stage plan(const std::vector<LiveValue>& live, const std::vector<bool>& outputs_on_device, bool is_first) && {
    for (const LiveValue& value : live) inherit(value);
    while (position_ < static_cast<int>(program_.code.size()) && advance()) {
    }
    stage_.is_last = position_ == static_cast<int>(program_.code.size()) && !any_open(program_.outputs);
    if (stage_.is_last) {
      for (std::size_t i = 0; i < program_.outputs.size(); ++i) deliver(i, outputs_on_device[i]);
    } else {
      hand_on();
    }
    assemble(flow_, stage_, is_first && program_.fixed_shapes);
    return std::move(stage_);
  }

 private:
  void bind(SlotId slot, Term term) {
    if (slot == kNoSlot) return;
    terms_[slot] = term;
    if (flow_.value(term).name.empty()) flow_.value(term).name = program_.slots[slot].name;
  }

  void inherit(const LiveValue& value) {
    const Shape shape = storage_shape(value.type);
    const BufferId buffer =
        value.constant
            ? flow_.add_buffer(value.constant)
            : flow_.add_buffer(Buffer{Buffer::Kind::Inherited, value.stored, 0, value.on_device, value.slot});
    const Strides strides = value.strides.value_or(packed_strides(shape));
    const Term term =
        flow_.add_value(value.type, flow_.add_view(buffer, shape, strides, value.constant ? value.offset : 0));
    narrow_to_own_type(flow_, term, &program_.slots[value.slot].origin);
    bind(value.slot, term);
  }

  /// Initializers enter the flow when they are first read.
  Term term_of(SlotId id, const NodeLabel* reader = nullptr) {
    if (id == kNoSlot) return {};
    const Slot& slot = program_.slots[id];
    if (!terms_[id]) {
      const Shape& shape = slot.constant_shape;
      const BufferId buffer = flow_.add_buffer(slot.constant);
      if (slot.sole_use && slot.constant->size() >= kLeastFreedElements) flow_.buffer(buffer).sole_reader = reader;
      bind(id, flow_.add_value({slot.constant->dtype(), shape}, flow_.add_view(buffer, shape, packed_strides(shape))));
    }
    return terms_[id];
  }

  bool any_open(const std::vector<SlotId>& slots) {
    return std::ranges::any_of(
        slots, [&](SlotId slot) { return slot != kNoSlot && terms_[slot] && is_open(flow_.value(terms_[slot]).type); });
  }

  /// False if the instruction has to wait for the run.
  bool advance() {
    const Instruction& instruction = program_.code[position_];
    try {
      if (instruction.kind == Instruction::Kind::Join) return join(instruction);
      if (any_open(instruction.inputs)) return false;
      return instruction.kind == Instruction::Kind::Branch ? branch(instruction) : apply(instruction);
    } catch (...) {
      ir::rethrow_within(instruction.label.describe());
    }
  }

  bool apply(const Instruction& instruction) {
    Application node{instruction.op, &instruction.label};
    for (const SlotId slot : instruction.inputs) node.inputs.push_back(term_of(slot, &instruction.label));
    for (const SlotId slot : instruction.outputs) {
      node.outputs.push_back(slot == kNoSlot ? std::nullopt : std::optional(ValueType{}));
    }
    for (const int input : infer(flow_, node)) awaited_.push_back(instruction.inputs[input]);
    if (!awaited_.empty()) return false;

    const std::vector<Term> results = plan_node(flow_, std::move(node));
    for (std::size_t i = 0; i < results.size(); ++i) bind(instruction.outputs[i], results[i]);
    ++position_;
    return true;
  }

  bool branch(const Instruction& instruction) {
    const Term condition = term_of(instruction.inputs[0]);
    const ValueType& type = flow_.value(condition).type;
    if (type.dtype != DType::Bool || !type.shape || ir::element_count(*type.shape) != 1) {
      fail(ErrorCode::InvalidModel, "the condition must be a single bool, but is ", ir::describe(type));
    }
    const Tensor* contents = contents_of(flow_, condition);
    if (contents == nullptr) {
      awaited_.push_back(instruction.inputs[0]);
      return false;
    }
    position_ = contents->to_integer() != 0 ? position_ + 1 : instruction.target;
    return true;
  }

  bool join(const Instruction& instruction) {
    for (std::size_t i = 0; i < instruction.outputs.size(); ++i) {
      bind(instruction.outputs[i], term_of(instruction.inputs[i]));
    }
    position_ = instruction.target;
    return true;
  }

  /// Has the output's producer write into the caller's memory if it can, and else copies it there.
  void deliver(std::size_t output, bool on_device) {
    const NodeLabel* label = &program_.slots[program_.outputs[output]].origin;
    const Term term = term_of(program_.outputs[output]);
    const ValueType& type = flow_.value(term).type;
    const StoredForm form = exchange_form(type, on_device);
    ViewId view = convert(flow_, term, form, label);
    if (flow_.buffer_of(view).kind != Buffer::Kind::Arena || !flow_.fills_buffer(view)) {
      const ViewId source =
          std::exchange(view, flow_.add_array(form.dtype, storage_shape(type), form.layout.order, on_device));
      flow_.steps().push_back(copy_step(flow_, source, view, label));
    }
    flow_.buffer_of(view).kind = Buffer::Kind::Output;
    flow_.buffer_of(view).port = static_cast<int>(output);
    stage_.output_types.push_back(type);
  }

  void hand_on() {
    stage_.resume_at = position_;
    for (SlotId slot = 0; slot < static_cast<SlotId>(terms_.size()); ++slot) {
      const Term term = terms_[slot];
      if (!term || program_.slots[slot].constant || program_.slots[slot].last_use < position_) continue;
      const ValueType& type = flow_.value(term).type;
      const bool awaited = std::ranges::find(awaited_, slot) != awaited_.end();
      const ViewId id =
          awaited ? convert(flow_, term, exchange_form(type), &program_.slots[slot].origin) : flow_.home(term);
      const View& view = flow_.view(id);
      const Buffer& buffer = flow_.buffer(view.buffer);
      stage_.handed_on.push_back({slot, type, buffer.dtype, is_open(type) ? std::nullopt : std::optional(view.strides),
                                  buffer.on_device, buffer.constant, view.offset, awaited, view.buffer});
    }
  }

  const Program& program_;
  int position_;
  Dataflow flow_;
  /// By slot.
  std::vector<Term> terms_;
  std::vector<SlotId> awaited_;
  Stage stage_;
};

}  // namespace

Stage plan_stage(const Program& program, int position, const std::vector<LiveValue>& live,
                 const std::vector<bool>& outputs_on_device, bool is_first, Environment& environment) {
  return StagePlanner(program, position, environment).plan(live, outputs_on_device, is_first);
}

}  // namespace minirt::runtime
