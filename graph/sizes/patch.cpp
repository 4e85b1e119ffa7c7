#include "sizes/patch.h"

#include <algorithm>
#include <utility>

#include "passes/rewriter.h"

namespace minirt::sizes {
namespace {

using List = std::vector<std::int64_t>;

/// Makes what one operand of a node is to be computed from.
class OperandBuilder {
 public:
  /// `may_abridge` lets a Reshape's target say 0 or -1, which no further patch could multiply.
  OperandBuilder(ir::Node& node, bool may_abridge) : node_(node), may_abridge_(may_abridge) {}

  ir::Value* patched(Patch patch) {
    if (patch.kind == Patch::Kind::Replace) return constant(patch.constant);
    ir::Value* operand = node_.input(patch.input);
    if (patch.kind == Patch::Kind::Repeat) {
      // An operand that is one sample stays, as it may be a default that can be fed.
      ir::Value* sample = patch.change.from == 1 ? operand : constant(patch.constant);
      patch.change.from = 1;
      return add("Tile", {sample, scaled(List(patch.constant.rank(), 1), patch)});
    }
    const ir::Tensor* sizes = passes::Rewriter::constant(operand);
    return sizes != nullptr ? scaled(sizes->to_integers(), patch)
                            : scaled(operand, static_cast<int>(patch.constant.size()), patch);
  }

 private:
  ir::Value* constant(ir::Tensor tensor) { return &node_.graph().add_initializer(name(), std::move(tensor)); }

  ir::Value* add(const char* op_type, std::vector<ir::Value*> inputs) {
    ir::Node& made = node_.graph().add_node(op_type, node_.opset, std::move(inputs), &node_);
    if (made.is("Concat")) made.attributes.set({"axis", 0});
    return made.add_output(name());
  }

  ir::Value* scaled(List sizes, const Patch& patch) {
    const auto [source, from, to] = patch.change;
    std::int64_t& size = sizes[patch.position];
    size /= from;
    if (to != ir::kUnknown) {
      size = ir::checked_multiply(size, to);
    } else if (may_abridge_ && patch.is_copy) {
      size = 0;
    } else if (may_abridge_ && node_.is("Reshape") && std::ranges::find(sizes, -1) == sizes.end()) {
      size = -1;
    } else {
      const auto place = sizes.begin() + patch.position;
      ir::Value* entry = size == 1 ? size_of(source) : add("Mul", {size_of(source), list({size})});
      return joined({list({sizes.begin(), place}), entry, list({place + 1, sizes.end()})});
    }
    return list(sizes);
  }

  /// The same for a list of `length` sizes that is computed.
  ir::Value* scaled(ir::Value* sizes, int length, const Patch& patch) {
    const auto [source, from, to] = patch.change;
    ir::Value* entry = part(sizes, patch.position, patch.position + 1);
    entry = add("Mul", {entry, to == ir::kUnknown ? size_of(source) : list({to})});
    if (from != 1) entry = add("Div", {entry, list({from})});
    return joined({part(sizes, 0, patch.position), entry, part(sizes, patch.position + 1, length)});
  }

  std::string name() const { return node_.display_name() + "_sizes"; }

  /// This and part() give null for an empty list.
  ir::Value* list(const List& numbers) { return numbers.empty() ? nullptr : constant(ir::Tensor::int64_list(numbers)); }

  ir::Value* part(ir::Value* sizes, int first, int last) {
    return first == last ? nullptr
                         : add("Gather", {sizes, constant(ir::Tensor::int64_list(ir::axis_range(first, last)))});
  }

  ir::Value* size_of(const TensorAxis& source) {
    return part(add("Shape", {source.tensor}), source.axis, source.axis + 1);
  }

  ir::Value* joined(std::vector<ir::Value*> parts) {
    std::erase(parts, nullptr);
    return add("Concat", std::move(parts));
  }

  ir::Node& node_;
  bool may_abridge_;
};

}  // namespace

void simulate(const Patch& patch, std::int64_t size, Fact& operand) {
  if (patch.kind == Patch::Kind::Replace) {
    operand.type.shape = patch.constant.shape();
    operand.contents = patch.constant;
  } else if (patch.kind == Patch::Kind::Repeat) {
    operand.type.shape = patch.constant.shape();
    (*operand.type.shape)[patch.position] = ir::multiply_dims(patch.constant.shape()[patch.position], size);
    operand.contents.reset();
  } else if (operand.contents && size != ir::kUnknown) {
    List sizes = operand.contents->to_integers();
    sizes[patch.position] = ir::checked_multiply(sizes[patch.position] / patch.change.from, size);
    operand.contents = ir::Tensor::int64_list(sizes);
  } else {
    operand.contents.reset();
  }
}

void apply(const std::vector<Patch>& patches, ir::Node& node) {
  for (const Patch& patch : patches) {
    OperandBuilder builder(node, std::ranges::count(patches, patch.position, &Patch::position) == 1);
    node.set_input(patch.input, builder.patched(patch));
  }
}

}  // namespace minirt::sizes
