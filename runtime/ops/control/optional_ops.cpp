// Making and unwrapping optionals. A plain value counts as an optional that has one.

#include "onnx/type_attribute.h"
#include "ops/control/sequence.h"

namespace minirt::runtime {
namespace {

bool holds_sequence(const ValueType& type) {
  return type.kind == ValueKind::Sequence || type.kind == ValueKind::OptionalSequence;
}

class Optional final : public Operator {
 public:
  explicit Optional(const NodeSpec& spec) {
    if (spec.has_input(0)) return;
    require(spec.attributes.has("type"), "it needs either an input or the attribute 'type'");
    declared_ = onnx::read_type_attribute(*spec.attributes.find("type"));
  }

  void infer_types(InferContext& node) const override {
    const ValueType& held = node.has_input(0) ? node.type(0) : declared_;
    require(held.kind == ValueKind::Tensor || held.kind == ValueKind::Sequence, "it cannot hold ", ir::describe(held));
    node.set_dtype(0, held.dtype, holds_sequence(held) ? ValueKind::OptionalSequence : ValueKind::OptionalTensor);
  }

  void infer_shapes(InferContext& /*node*/) const override {}

  void arrange(LayoutContext& node) const override {
    keep_own_types(node);
    if (node.has_input(0) && holds_sequence(node.type(0))) node.view(0, 0, {});
  }

  void prepare(PrepareContext& node) const override {
    const Operand x = node.input(0);
    node.emit({"optional"}, [x, y = node.output(0), result = Container()](RunContext& run) mutable {
      result.clear();
      result.present = bool{x};
      if (x) result.push_back(copy_of(run, x));
      write_handle(run.bytes(y), result);
    });
  }

 private:
  ValueType declared_;
};

class OptionalHasElement final : public Operator {
  void infer_types(InferContext& node) const override {
    node.set_dtype(0, DType::Bool);
    node.set_shape(0, {});
  }

  void infer_shapes(InferContext& /*node*/) const override {}

  bool expand(Expansion& node) const override {
    if (node.has_input(0) && node.kind(0) != ValueKind::Tensor) return false;
    node.set_output(0, node.scalar(node.has_input(0) ? 1 : 0, DType::Bool));
    return true;
  }

  void prepare(PrepareContext& node) const override {
    node.emit({"optional_has_element"}, [x = node.input(0), y = node.output(0)](RunContext& run) {
      *run.data<bool>(y) = read_handle(run.bytes(x)).present;
    });
  }
};

class OptionalGetElement final : public Operator {
  void infer_types(InferContext& node) const override {
    node.set_dtype(0, node.dtype(0), holds_sequence(node.type(0)) ? ValueKind::Sequence : ValueKind::Tensor);
  }

  void infer_shapes(InferContext& node) const override {
    if (node.type(0).shape) node.set_shape(0, node.shape(0));
  }

  void arrange(LayoutContext& node) const override {
    keep_own_types(node);
    if (node.type(0).kind == ValueKind::Tensor) node.view(0, 0, node.strides(0));
  }

  void prepare(PrepareContext& node) const override {
    const bool is_sequence = holds_sequence(node.type(0));
    node.emit({"optional_get_element"}, [is_sequence, x = node.input(0), y = node.output(0)](RunContext& run) {
      const Container& optional = read_handle(run.bytes(x));
      require(optional.present, "the optional has no value");
      if (is_sequence) return write_handle(run.bytes(y), optional);
      require(optional.size() == 1, "the optional holds a sequence where a tensor is expected");
      copy_to(run, optional.tensors()[0], y);
    });
  }
};

constexpr OperatorEntry kOptionalOps[] = {
    {"Optional", {15}, {0, 1}, {1, 1}, ir::kAllTypes, Kernels::Plain, make<Optional>, "", true},
    {"OptionalGetElement", {15}, {1, 1}, {1, 1}, ir::kAllTypes, Kernels::Plain, make<OptionalGetElement>, "", true},
    {"OptionalHasElement", {15}, {0, 1}, {1, 1}, ir::kAllTypes, Kernels::Plain, make<OptionalHasElement>, "", true},
};

}  // namespace

OperatorTable optional_ops() { return kOptionalOps; }

}  // namespace minirt::runtime
