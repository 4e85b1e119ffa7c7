#include "ops/registry.h"

#include <algorithm>
#include <tuple>

#include "core/reduced_build.h"
#include "ir/graph.h"

namespace minirt::runtime {

#define MINIRT_FAMILY(table) OperatorTable table();
#include "operator_families.inc"
#undef MINIRT_FAMILY

namespace {

using Family = OperatorTable (*)();

constexpr Family kFamilies[] = {
#define MINIRT_FAMILY(table) table,
#include "operator_families.inc"
#undef MINIRT_FAMILY
};

std::vector<const OperatorEntry*> sorted_entries() {
  std::vector<const OperatorEntry*> entries;
  for (const Family family : kFamilies) {
    for (const OperatorEntry& entry : family()) entries.push_back(&entry);
  }
  std::ranges::sort(entries, {}, [](const auto* e) { return std::tie(e->domain, e->name, e->opsets.least); });
  return entries;
}

std::string describe(const Interval& count) {
  if (count.least == count.most) return ir::text(count.least);
  return count.most == kNoLimit ? ir::text("at least ", count.least) : ir::text(count.least, " to ", count.most);
}

/// Exporters pad both lists with omitted entries, which do not count.
void check_count(const std::vector<bool>& present, const Interval& allowed, std::string_view noun) {
  auto count = static_cast<int>(present.size());
  while (count > allowed.least && !present[count - 1]) --count;
  if (count < allowed.least || count > allowed.most) {
    fail(ErrorCode::InvalidModel, "has ", count, " ", noun, count == 1 ? "" : "s", ", but needs ", describe(allowed));
  }
}

}  // namespace

void check_operands(const NodeSpec& spec, Interval inputs, Interval outputs) {
  check_count(spec.inputs, inputs, "input");
  check_count(spec.outputs, outputs, "output");
  for (int input = 0; input < inputs.least; ++input) {
    require(spec.inputs[input], "input ", input, " is required, but omitted");
  }
}

const std::vector<const OperatorEntry*>& Registry::entries() {
  static const std::vector<const OperatorEntry*> sorted = sorted_entries();
  return sorted;
}

const OperatorEntry* Registry::find(std::string_view domain, std::string_view name, int opset) {
  const auto by_name = [](const OperatorEntry* entry) { return std::pair(entry->domain, entry->name); };
  for (const OperatorEntry* entry : std::ranges::equal_range(entries(), std::pair(domain, name), {}, by_name)) {
    if (entry->opsets.least <= opset && opset <= entry->opsets.most) return entry;
  }
  return nullptr;
}

Registry Registry::without_private_operators() const {
  Registry copy = *this;
  copy.hides_private_ = true;
  return copy;
}

const OperatorEntry* Registry::find_visible(std::string_view domain, std::string_view name, int opset) const {
  return hides_private_ && domain == kPrivateDomain ? nullptr : find(domain, name, opset);
}

bool Registry::has(std::string_view domain, std::string_view name, int opset) const {
  return find_visible(domain, name, opset) != nullptr || (custom_ && custom_->has(domain, name, opset));
}

CreatedOperator Registry::create(std::string_view domain, const NodeSpec& spec) const {
  if (custom_ && custom_->has(domain, spec.op_type, spec.opset)) return {custom_->create(domain, spec)};
  const OperatorEntry* entry = find_visible(domain, spec.op_type, spec.opset);
  if (entry == nullptr) {
    fail(ErrorCode::Unsupported, "there is no operator ", spec.op_type, " at opset ", spec.opset, reduced_build_hint());
  }

  check_operands(spec, entry->inputs, entry->outputs);
  return {entry->create(spec), entry};
}

CreatedOperator Registry::create(const ir::Node& node) const {
  NodeSpec spec{node.op_type, node.opset, node.attributes, {}, {}, {}, &node, *this};
  for (const ir::Value* input : node.inputs()) {
    spec.inputs.push_back(input != nullptr);
    spec.constants.push_back(input != nullptr ? input->constant() : nullptr);
  }
  for (const ir::Value* output : node.outputs()) spec.outputs.push_back(output != nullptr);
  return create(node.domain, spec);
}

}  // namespace minirt::runtime
