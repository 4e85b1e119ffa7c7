// What a new or changed node is to compute.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "ir/attributes.h"
#include "ir/graph.h"

namespace minirt::edit {

/// A tensor's name, "" for an omitted input, or a new constant. A number takes the type of the node's first input.
using Operand = std::variant<std::string, ir::Tensor, std::int64_t, double>;

struct Operation {
  std::string op_type;
  /// They follow the inputs that the edit itself supplies.
  std::vector<Operand> inputs = {};
  ir::Attributes attributes = {};
  std::string domain = {};
};

/// An operand that has been checked, though the graph has not been changed for it yet. With neither, it is omitted.
struct ResolvedOperand {
  ir::Value* value = nullptr;
  std::optional<ir::Tensor> constant;
};

/// `first` is the node's first input, or null if there is none yet.
ResolvedOperand resolve(const Operand& operand, ir::Graph& scope, const ResolvedOperand* first);

}  // namespace minirt::edit
