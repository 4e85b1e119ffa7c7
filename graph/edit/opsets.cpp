#include "edit/opsets.h"

#include <algorithm>
#include <utility>

#include "edit/conformity.h"
#include "edit/references.h"
#include "edit/refusal.h"
#include "edit/signature.h"
#include "edit/types.h"
#include "passes/rewriter.h"

namespace minirt::edit {
namespace {

/// Attributes that exporters write out, though they say only what the operator does at an opset that lacks them.
constexpr std::string_view kNeutralAttributes =
    "allowzero=0, antialias=0, batch_dims=0, block_size=0, ceil_mode=0, count_include_pad=0, layout=0, "
    "noop_with_empty_axes=0, saturate=1, select_last_index=0, spatial=1, training_mode=0";

/// -1 if it is not known.
int rank_of(const ir::Value* value) {
  if (value == nullptr) return -1;
  const ir::ValueType type = type_of(*value);
  return type.shape ? type.shape->rank() : -1;
}

bool works_on_last_axis(const ir::Node& node) {
  const int rank = rank_of(node.input(0));
  const ir::Attribute* axis = node.attributes.find("axis");
  if (axis == nullptr) return rank == 2;  // The default is 1 before opset 13, and then -1.
  return axis->kind == ir::AttributeKind::Int && (axis->ints[0] == -1 || (rank > 0 && axis->ints[0] == rank - 1));
}

bool may_be_negative(const ir::Value* operand) {
  const ir::Tensor* numbers = passes::Rewriter::constant(operand);
  if (numbers == nullptr) return operand != nullptr;
  return std::ranges::any_of(numbers->to_doubles(), [](double number) { return number < 0; });
}

/// Opset 11 lets axes and indices count from the back.
bool counts_from_back(const ir::Node& node) {
  for (const ir::Attribute& attribute : node.attributes) {
    const bool is_negative = std::ranges::any_of(attribute.ints, [](std::int64_t axis) { return axis < 0; });
    if (is_negative && is_listed(attribute.name, "axes, axis, scan_input_axes, scan_output_axes")) return true;
  }
  return (node.is("Gather") && may_be_negative(node.input(1))) || (node.is("Slice") && may_be_negative(node.input(3)));
}

/// Whether a node that fits its schema at both opsets may compute something else at `version`.
bool changes_meaning(const ir::Node& node, int version) {
  const auto changes_at = [&](int since, std::string_view operators) {
    return (node.opset < since) != (version < since) && is_listed(node.op_type, operators);
  };
  const auto is_lowered_below = [&](int since) { return version < since && since <= node.opset; };
  const ir::Attributes& attributes = node.attributes;
  return is_lowered_below(7) || changes_at(7, "BatchNormalization, Dropout, PRelu") || changes_at(9, "Scan") ||
         changes_at(11, "OneHot, Resize") || (is_lowered_below(11) && counts_from_back(node)) ||
         (changes_at(11, "ConvTranspose") && (attributes.has("output_shape") || attributes.has("auto_pad"))) ||
         (changes_at(13, "Hardmax, LogSoftmax, Softmax") && !works_on_last_axis(node)) ||
         (is_lowered_below(13) && changes_at(13, "DequantizeLinear, QuantizeLinear") && rank_of(node.input(1)) != 0) ||
         changes_at(16, "RoiAlign") || changes_at(20, "DFT") || changes_at(21, "GroupNormalization") ||
         (changes_at(24, "Attention") && node.input(3) != nullptr);
}

/// Without the neutral attributes that `version` lacks. Fails if it lacks another, or the operator.
ir::Attributes attributes_at(const ir::Node& node, int version) {
  const auto has = [](const Signature& signature, const std::string& name) {
    return std::ranges::count(signature.attributes(), name, &AttributeEntry::name) > 0;
  };
  const Signature before(node.domain, node.op_type, node.opset);
  const Signature after(node.domain, node.op_type, version);
  ir::Attributes kept = node.attributes;
  for (const ir::Attribute& attribute : node.attributes) {
    if (!has(before, attribute.name) || has(after, attribute.name)) continue;
    if (attribute.kind != ir::AttributeKind::Int ||
        !is_listed(ir::text(attribute.name, "=", attribute.ints[0]), kNeutralAttributes)) {
      refuse("it has no attribute '", attribute.name, "'");
    }
    kept.erase(attribute.name);
  }
  return kept;
}

/// Why the node cannot stand at `version`; or "".
std::string obstacle_at(ir::Node& node, int version) {
  if (node.opset == version) return "";
  if (!node.domain.empty() || std::max(node.opset, version) > ir::kLatestOpset || changes_meaning(node, version)) {
    return "it may mean something else";
  }
  ir::Attributes attributes;
  try {
    attributes = attributes_at(node, version);
  } catch (const ir::Failure& failure) {
    if (failure.error().code == ErrorCode::OutOfMemory) throw;
    return failure.error().message;
  }
  const std::string old = objection_to(node);
  std::swap(node.attributes, attributes);
  std::swap(node.opset, version);
  const std::string objection = objection_to(node);
  node.attributes = std::move(attributes);
  node.opset = version;
  return objection == old ? "" : objection;
}

std::vector<ir::Node*> nodes_in(ir::Model& model, const std::string& domain) {
  std::vector<ir::Node*> nodes;
  for (ir::Graph* graph : all_graphs(model)) {
    for (ir::Node& node : graph->nodes()) {
      if (node.domain == domain) nodes.push_back(&node);
    }
  }
  return nodes;
}

/// A domain may be imported only by a function.
int version_in(const ir::Model& model, const std::string& domain) {
  int version = model.opset(domain);
  for (const ir::Function& function : model.functions) {
    for (const ir::OpsetImport& entry : function.opsets) {
      if (version == 0 && entry.domain == domain) version = entry.version;
    }
  }
  return version;
}

/// The first node that keeps the model from `opset`, and why; or "". A call means its function at any version.
std::string obstacle_at(ir::Model& model, const ir::OpsetImport& opset) {
  if (version_in(model, opset.domain) == opset.version) return "";
  for (ir::Node* node : nodes_in(model, opset.domain)) {
    const auto is_called = [&](const ir::Function& function) {
      return function.domain == node->domain && function.name == node->op_type;
    };
    if (std::ranges::any_of(model.functions, is_called)) continue;
    if (const std::string why = obstacle_at(*node, opset.version); !why.empty()) {
      return ir::text(node->describe(), " cannot move to opset ", opset.version, ": ", why);
    }
  }
  return "";
}

int common_version(ir::Model& host, ir::Model& guest, const std::string& domain) {
  const int ours = version_in(host, domain);
  const int theirs = version_in(guest, domain);
  const auto suits = [&](int version) {
    return obstacle_at(host, {domain, version}).empty() && obstacle_at(guest, {domain, version}).empty();
  };
  if (suits(std::max(ours, theirs))) return std::max(ours, theirs);
  for (int version = std::min(std::max(ours, theirs) - 1, ir::kLatestOpset); version > std::min(ours, theirs);
       --version) {
    if (suits(version)) return version;
  }
  if (suits(std::min(ours, theirs))) return std::min(ours, theirs);
  refuse("this model has opset ", ours, domain.empty() ? "" : ir::text(" of '", domain, "'"), " and the other has ",
         theirs, ". In this one, ", obstacle_at(host, {domain, theirs}), ". In the other, ",
         obstacle_at(guest, {domain, ours}), ". Export both at one opset");
}

}  // namespace

std::vector<ir::OpsetImport> common_opsets(ir::Model& host, ir::Model& guest) {
  std::vector<ir::OpsetImport> imports = guest.opsets;
  for (const ir::Function& function : guest.functions) {
    imports.insert(imports.end(), function.opsets.begin(), function.opsets.end());
  }
  std::vector<ir::OpsetImport> common;
  for (const ir::OpsetImport& entry : imports) {
    const int ours = version_in(host, entry.domain);
    const bool is_settled = std::ranges::count(common, entry.domain, &ir::OpsetImport::domain) > 0;
    if (is_settled || ours == 0 || ours == version_in(guest, entry.domain)) continue;
    common.push_back({entry.domain, common_version(host, guest, entry.domain)});
  }
  return common;
}

void move_to_opset(ir::Model& model, const ir::OpsetImport& opset) {
  if (version_in(model, opset.domain) == opset.version) return;
  for (ir::Node* node : nodes_in(model, opset.domain)) {
    if (node->opset != opset.version) node->attributes = attributes_at(*node, opset.version);
    node->opset = opset.version;
  }
  const auto update = [&](std::vector<ir::OpsetImport>& imports) {
    for (ir::OpsetImport& entry : imports) {
      if (entry.domain == opset.domain) entry.version = opset.version;
    }
  };
  update(model.opsets);
  for (ir::Function& function : model.functions) update(function.opsets);
}

void require_one_opset(ir::Model& model) {
  const int version = model.opset();
  if (version == 0) return;
  for (ir::Graph* graph : all_graphs(*model.graph)) {
    for (ir::Node& node : graph->nodes()) {
      if (!node.domain.empty()) continue;
      if (const std::string why = obstacle_at(node, version); !why.empty()) {
        refuse(node.describe(), " is from a function at opset ", node.opset, ", and cannot be written at opset ",
               version, ": ", why);
      }
    }
  }
}

}  // namespace minirt::edit
