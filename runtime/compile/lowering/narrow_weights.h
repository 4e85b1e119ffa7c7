// The rules that keep large weights of 16 and 8 bits as narrow as the file has them.
#pragma once

#include "compile/lowering/rules.h"
#include "ir/semantics.h"

namespace minirt::runtime::lowering {

inline constexpr std::string_view kNarrowStep = "keep_weights_narrow";

/// For a Cast or a DequantizeLinear.
bool widen_unless_kept_narrow(Rewriter& graph, Node& widening);
bool widen_leftover_cast(Rewriter& graph, Node& cast);

bool multiply_by_narrow_weight(Rewriter& graph, Node& node);
bool gather_before_widening(Rewriter& graph, Node& gather);

/// For the optimizer: it does not compute the Casts of the weights that those rules may want.
class PostponedWidening final : public ir::Semantics {
 public:
  explicit PostponedWidening(const ir::Semantics& semantics) : semantics_(semantics) {}

  std::vector<ValueType> infer(const Node& node) const override { return semantics_.infer(node); }
  bool is_pure(const Node& node) const override { return semantics_.is_pure(node); }
  std::optional<std::vector<Tensor>> evaluate(const Node& node, std::size_t max_bytes) const override;

 private:
  const ir::Semantics& semantics_;
};

}  // namespace minirt::runtime::lowering
