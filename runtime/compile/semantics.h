// Lets the optimizer infer and compute with the very operators that will run.
#pragma once

#include <memory>

#include "ir/semantics.h"
#include "ops/registry.h"

namespace minirt::runtime {

/// For one thread at a time. Constants are computed on the CPU.
class RegistrySemantics final : public ir::Semantics {
 public:
  /// With the built-in operators alone.
  RegistrySemantics();
  /// `isa` is as in make_cpu_backend().
  explicit RegistrySemantics(Registry registry, std::string_view isa = {});
  ~RegistrySemantics() override;

  const Registry& registry() const;

  std::vector<ValueType> infer(const ir::Node& node) const override;
  bool is_pure(const ir::Node& node) const override;
  std::optional<std::vector<Tensor>> evaluate(const ir::Node& node, std::size_t max_bytes) const override;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace minirt::runtime
