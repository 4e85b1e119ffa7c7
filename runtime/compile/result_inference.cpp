#include "compile/result_inference.h"

#include <algorithm>

#include "compile/inference.h"
#include "compile/node_selection.h"

namespace minirt::runtime {
namespace {

/// Follows both branches of every If, and folds shape arithmetic.
class ResultInference {
 public:
  ResultInference(const Program& program, Environment& environment)
      : program_(program), flow_(environment), terms_(program.slots.size()) {}

  std::vector<ValueType> run(std::span<const Argument> inputs) && {
    for (std::size_t i = 0; i < inputs.size(); ++i) terms_[program_.inputs[i]] = flow_.add_value(inputs[i].type);
    for (const Instruction& instruction : program_.code) {
      if (instruction.kind == Instruction::Kind::Apply) apply(instruction);
      if (instruction.kind == Instruction::Kind::Join) join(instruction);
    }
    std::vector<ValueType> types;
    types.reserve(program_.outputs.size());
    for (const SlotId slot : program_.outputs) types.push_back(flow_.value(term_of(slot)).type);
    return types;
  }

 private:
  Term term_of(SlotId id) {
    if (id == kNoSlot) return {};
    const Slot& slot = program_.slots[id];
    if (terms_[id]) return terms_[id];
    if (!slot.constant) return flow_.add_value({});
    // The source of a weight may have been freed, and only a small one steers anything.
    const Shape& shape = slot.constant_shape;
    const ViewId home = slot.constant->size() < kLeastFreedElements
                            ? flow_.add_view(flow_.add_buffer(slot.constant), {0, shape, packed_strides(shape)})
                            : kNoView;
    return terms_[id] = flow_.add_value({slot.constant->dtype(), shape}, home);
  }

  bool can_fold(const Application& node) {
    const bool reads_only_shape = node.op.entry != nullptr && node.op.entry->name == "Shape";
    return node.op.op->is_pure() && std::ranges::all_of(node.inputs, [&](Term input) {
             return !input || flow_.is_known(input) || (reads_only_shape && !is_open(flow_.value(input).type));
           });
  }

  void apply(const Instruction& instruction) {
    Application& node = flow_.add_application(instruction.op, &instruction.label, 0, instruction.outputs.size());
    for (const SlotId slot : instruction.inputs) node.inputs.push_back(term_of(slot));
    std::ranges::fill(node.outputs, ValueType{});
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (instruction.outputs[i] == kNoSlot) node.outputs[i].reset();
    }
    try {
      const bool is_folded = infer(flow_, node) == 0 && can_fold(node);
      if (is_folded) select_node(flow_, node);
      for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        if (!node.outputs[i]) continue;
        terms_[instruction.outputs[i]] = is_folded ? node.results[i] : flow_.add_value(*node.outputs[i]);
      }
    } catch (const ir::Failure& failure) {
      // A node that never runs may well be one that could not. Its outputs stay unknown.
      if (failure.error().code == ErrorCode::OutOfMemory) throw;
    }
  }

  void join(const Instruction& instruction) {
    for (std::size_t i = 0; i < instruction.outputs.size(); ++i) {
      if (instruction.outputs[i] == kNoSlot) continue;
      const ValueType& type = flow_.value(term_of(instruction.inputs[i])).type;
      Term& joined = terms_[instruction.outputs[i]];
      joined = flow_.add_value(joined ? ir::common_type(flow_.value(joined).type, type) : type);
    }
  }

  const Program& program_;
  Dataflow flow_;
  /// By slot.
  std::vector<Term> terms_;
};

}  // namespace

std::vector<ValueType> infer_results(const Program& program, std::span<const Argument> inputs,
                                     Environment& environment) {
  return ResultInference(program, environment).run(inputs);
}

}  // namespace minirt::runtime
