#include "compile/node_context.h"

#include "compile/contents.h"

namespace minirt::runtime {

Term NodeAccess::term(int input) const {
  require(lists_input(input), "input ", input, " is required, but omitted");
  return node_.inputs[input];
}

const ValueType& NodeAccess::type_of_output(int output) const {
  require(lists_output(output), "output ", output, " is required, but omitted");
  return *node_.outputs[output];
}

platform::TextPiece NodeAccess::name_of(int input) const {
  const std::string_view name = lists_input(input) ? flow_.value(term(input)).name : "";
  return name.empty() ? platform::TextPiece(input) : platform::TextPiece::quoted(name);
}

bool NodeAccess::is_small_and_known(int input) const {
  constexpr int64_t kSmall = 4096;
  return lists_input(input) && flow_.is_known(term(input)) &&
         ir::element_count(storage_shape(flow_.value(term(input)).type)) <= kSmall;
}

bool NodeAccess::peek(int input) const {
  if (!lists_input(input) || !flow_.is_known(term(input))) return false;
  if (flow_.is_binding() && (node_.peeked & only_input(input)) == 0) throw Misfit();
  node_.peeked |= only_input(input);
  return true;
}

const Tensor* NodeAccess::contents(int input) const {
  if (!lists_input(input)) return nullptr;
  PlannedValue& value = flow_.value(term(input));
  require(value.type.kind == ValueKind::Tensor, "input ", input, " must be a tensor");
  if (peek(input)) return &contents_of(flow_, term(input));
  if (is_open(value.type) || !value.type.shape->contains(0)) return nullptr;
  return &value.contents.emplace(value.type.dtype, *value.type.shape, ir::Block());
}

std::optional<std::span<const int64_t>> NodeAccess::integer_contents(int input) const {
  if (!lists_input(input)) return std::nullopt;
  const ValueType& type = flow_.value(term(input)).type;
  require(type.kind == ValueKind::Tensor && !ir::kFloats.contains(type.dtype), "expected integers, got ", type.dtype);
  if (peek(input)) return integers_of(flow_, term(input));
  return contents(input) != nullptr ? std::optional(std::span<const int64_t>()) : std::nullopt;
}

void watch_peeked(Dataflow& flow, const Application& node) {
  for (int input = 0; node.varies && node.peeked != 0 && input < std::ssize(node.homes); ++input) {
    if ((node.peeked & only_input(input)) != 0) flow.watch_contents(node.homes[input], node.entry);
  }
}

}  // namespace minirt::runtime
