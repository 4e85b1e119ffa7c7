// The part that all of an operator's contexts share.
#pragma once

#include <optional>
#include <span>

#include "compile/dataflow.h"

namespace minirt::runtime {

/// An application's inputs and outputs. It is no template, so that the contexts share its code.
class NodeAccess {
 public:
  NodeAccess(Dataflow& flow, Application& node) : flow_(flow), node_(node) {}

  Dataflow& flow() const { return flow_; }
  Application& node() const { return node_; }

 protected:
  bool lists_input(int index) const {
    return static_cast<std::size_t>(index) < node_.inputs.size() && node_.inputs[index];
  }
  bool lists_output(int index) const {
    return static_cast<std::size_t>(index) < node_.outputs.size() && node_.outputs[index];
  }
  /// These fail on an omitted one.
  Term term(int input) const;
  const ValueType& type_of_output(int output) const;

  platform::TextPiece name_of(int input) const;
  bool is_small_and_known(int input) const;
  /// Whether an input's contents may be read. A bind may read only those that selection did, since it would not
  /// hear of a change to any other.
  bool peek(int input) const;
  const Tensor* contents(int input) const;
  std::optional<std::span<const int64_t>> integer_contents(int input) const;

 private:
  Dataflow& flow_;
  Application& node_;
};

/// Implements TypeContext within `Interface`, for one application.
template <typename Interface>
class NodeContext : public Interface, public NodeAccess {
 public:
  using NodeAccess::NodeAccess;

  int input_count() const final { return static_cast<int>(node().inputs.size()); }
  int output_count() const final { return static_cast<int>(node().outputs.size()); }
  bool has_input(int index) const final { return lists_input(index); }
  bool has_output(int index) const final { return lists_output(index); }

  const ValueType& type(int input) const override { return outline(input); }
  platform::TextPiece input_name(int input) const final { return name_of(input); }
  const ValueType& output_type(int output) const override { return type_of_output(output); }

  const Tensor* value(int input) override { return contents(input); }
  std::optional<std::span<const int64_t>> integers(int input) override { return integer_contents(input); }
  const Tensor* constant(int input) override { return is_small_and_known(input) ? contents(input) : nullptr; }

 protected:
  ~NodeContext() = default;

  const ValueType& outline(int input) const final { return flow().value(term(input)).type; }
};

/// Has the node's entry replayed when the known contents that it has looked at change.
void watch_peeked(Dataflow& flow, const Application& node);

}  // namespace minirt::runtime
