// Conversions between element types, and Identity.
#include "ops/tensor/common.h"

namespace minirt::runtime {
namespace {

class Identity final : public Operator {
 public:
  void infer_types(InferContext& node) const override { node.set_dtype(0, node.dtype(0), node.type(0).kind); }

  void infer_shapes(InferContext& node) const override {
    if (node.type(0).shape) node.set_shape(0, node.shape(0));
  }

  bool expand(Expansion& node) const override {
    node.set_output(0, node.input(0));
    return true;
  }
};

class Cast : public SameShape {
 public:
  explicit Cast(const NodeSpec& spec) : to_(dtype_attribute(spec.attributes, "to")) {}

  void infer_types(InferContext& node) const override { node.set_dtype(0, to_); }

  /// A small integer keeps another integer's low bits. A float beyond its range, which ONNX leaves open, gives 0 as in
  /// ONNX's reference.
  bool expand(Expansion& node) const override {
    if (packed_bits(to_) == 0 || node.dtype(0) == to_) return false;
    const auto number = [&](int value) { return node.integer(value, DType::Int64); };
    const Term shifted = node.apply("Sub", {node.cast(node.input(0), DType::Int64), number(ir::least_value(to_))});
    const Term rest = node.apply("Mod", {shifted, number(1 << packed_bits(to_))});
    Term whole = node.apply("Add", {rest, number(ir::least_value(to_))});
    if (ir::kFloats.contains(node.dtype(0))) {
      const Term is_beyond = node.cast(node.cast(node.apply("Sub", {shifted, rest}), DType::Bool), DType::Int64);
      whole = node.apply("Mul", {whole, node.apply("Sub", {number(1), is_beyond})});
    }
    const Term bytes = node.cast(whole, storage_type(to_));
    node.set_output(0, node.apply("Retype", {bytes}, {{"to", static_cast<int>(to_)}}));
    return true;
  }

  void arrange(LayoutContext& node) const override {
    if (storage_type(node.dtype(0)) == storage_type(to_)) {
      node.view(0, 0, node.strides(0));
      return;
    }
    arrange_copy(node);
    // A half float is otherwise stored as float32, and would escape the rounding.
    if (ir::kHalfFloats.contains(to_)) node.write_as(0, to_);
  }

  void prepare(PrepareContext& node) const override { emit_copy(node, node.input(0), node.output(0)); }

 protected:
  DType to() const { return to_; }

 private:
  DType to_;
};

/// Calls bytes a small integer type, in whose range they are known to lie.
class Retype final : public Cast {
 public:
  using Cast::Cast;

  bool expand(Expansion& /*node*/) const override { return false; }
};

class CastLike final : public SameShape {
 public:
  void infer_types(InferContext& node) const override {
    node.require_dtype(1, ir::kStorableTypes);
    node.set_dtype(0, node.dtype(1));
  }

  bool expand(Expansion& node) const override {
    node.set_output(0, node.cast(node.input(0), node.dtype(1)));
    return true;
  }
};

class BitCast final : public Cast {
 public:
  using Cast::Cast;

  void infer_types(InferContext& node) const override {
    require(dtype_size(node.dtype(0)) == dtype_size(to()) && packed_bits(to()) == 0, node.dtype(0), " and ", to(),
            " differ in width, so 'to' cannot be the latter");
    Cast::infer_types(node);
  }

  void arrange(LayoutContext& node) const override {
    arrange_copy(node);
    node.read_as(0, node.dtype(0));
    node.write_as(0, to());
  }

  void prepare(PrepareContext& node) const override {
    Operand x = node.input(0);
    // A boolean must be 0 or 1, so it alone is converted.
    if (to() != DType::Bool) x.dtype = to();
    emit_copy(node, x, node.output(0));
  }
};

constexpr OperatorEntry kCastOps[] = {
    {"Identity", {1}, {1, 1}, {1, 1}, ir::kStorableTypes, Kernels::Backend, make<Identity>, {}, true},
    {"Cast", {6}, {1, 1}, {1, 1}, ir::kStorableTypes, Kernels::Backend, make<Cast>},
    {"CastLike", {15}, {2, 2}, {1, 1}, ir::kStorableTypes, Kernels::Backend, make<CastLike>},
    {"Retype", {}, {1, 1}, {1, 1}, {DType::Int8, DType::UInt8}, Kernels::Backend, make<Retype>, kPrivateDomain},
    {"BitCast", {26}, {1, 1}, {1, 1}, ir::kAllTypes, Kernels::Backend, make<BitCast>},
};

}  // namespace

OperatorTable cast_ops() { return kCastOps; }

}  // namespace minirt::runtime
