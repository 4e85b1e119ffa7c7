// The part that all of an operator's contexts share.
#pragma once

#include <string>

#include "compile/conversion.h"
#include "compile/dataflow.h"

namespace minirt::runtime {

/// Implements TypeContext within `Interface`, for one application.
template <typename Interface>
class NodeContext : public Interface {
 public:
  NodeContext(Dataflow& flow, Application& node) : flow_(flow), node_(node) {}

  int input_count() const final { return static_cast<int>(node_.inputs.size()); }
  int output_count() const final { return static_cast<int>(node_.outputs.size()); }
  bool has_input(int index) const final { return index >= 0 && index < input_count() && node_.inputs[index]; }
  bool has_output(int index) const final { return index >= 0 && index < output_count() && node_.outputs[index]; }

  const ValueType& type(int input) const final { return flow_.value(term(input)).type; }

  std::string input_name(int input) const final {
    const std::string_view name = has_input(input) ? flow_.value(term(input)).name : "";
    return name.empty() ? ir::text(input) : ir::text("'", name, "'");
  }

  const ValueType& output_type(int output) const final {
    require(has_output(output), "output ", output, " is required, but omitted");
    return *node_.outputs[output];
  }

  const Tensor* value(int input) override { return has_input(input) ? contents_of(flow_, term(input)) : nullptr; }

  const Tensor* constant(int input) final {
    constexpr int64_t kSmall = 4096;
    const bool small =
        has_input(input) && flow_.is_constant(term(input)) && ir::element_count(this->shape(input)) <= kSmall;
    return small ? contents_of(flow_, term(input)) : nullptr;
  }

 protected:
  ~NodeContext() = default;

  Dataflow& flow() const { return flow_; }
  Application& node() const { return node_; }

  Term term(int input) const {
    require(has_input(input), "input ", input, " is required, but omitted");
    return node_.inputs[input];
  }

 private:
  Dataflow& flow_;
  Application& node_;
};

}  // namespace minirt::runtime
