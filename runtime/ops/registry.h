// Finds the operator for a node.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "ops/operator.h"

namespace minirt::runtime {

/// Stands for "whichever domain has it" when a `Plugin` node's name is looked up among the custom operators.
inline constexpr std::string_view kPluginNameDomain = "minirt.private.plugin";

/// The user's own operators. A `Plugin` node's name is looked up in kPluginNameDomain.
class CustomOperators {
 public:
  virtual ~CustomOperators() = default;

  virtual bool has(std::string_view domain, std::string_view name, int opset) const = 0;
  /// Only where has(domain, spec.op_type, spec.opset).
  virtual std::unique_ptr<Operator> create(std::string_view domain, const NodeSpec& spec) const = 0;
};

/// Fails unless the node has that many inputs and outputs, and omits none of its first `inputs.least` inputs.
void check_operands(const NodeSpec& spec, Interval inputs, Interval outputs);

struct CreatedOperator {
  std::shared_ptr<Operator> op;
  /// Null for a custom operator.
  const OperatorEntry* entry = nullptr;
};

/// The built-in table, with one model's custom operators in front of it.
class Registry {
 public:
  explicit Registry(std::shared_ptr<const CustomOperators> custom = nullptr) : custom_(std::move(custom)) {}

  /// The same operators but for those of kPrivateDomain, which trust their attributes. For graphs that are not checked
  /// for that domain.
  Registry without_private_operators() const;

  /// Every built-in row, sorted by domain, name and opset.
  static const std::vector<const OperatorEntry*>& entries();
  /// The built-in row, or null.
  static const OperatorEntry* find(std::string_view domain, std::string_view name, int opset);

  /// May be null.
  const CustomOperators* custom() const { return custom_.get(); }

  /// Whether there is such an operator, built in or custom.
  bool has(std::string_view domain, std::string_view name, int opset) const;

  /// Fails with ErrorCode::Unsupported if there is no such operator.
  CreatedOperator create(std::string_view domain, const NodeSpec& spec) const;
  CreatedOperator create(const ir::Node& node) const;

 private:
  const OperatorEntry* find_visible(std::string_view domain, std::string_view name, int opset) const;

  std::shared_ptr<const CustomOperators> custom_;
  bool hides_private_ = false;
};

}  // namespace minirt::runtime
