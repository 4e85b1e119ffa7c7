// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.
#include <limits>

#include "backends/backend.h"
#include "backends/blocks.h"
#include "backends/quantization.h"
#include "ops/quantization/coding.h"

namespace minirt::runtime {
namespace {

using kernels::QuantizationStep;

enum Input : std::uint8_t { kX, kScale, kZeroPoint };

constexpr ir::DTypeSet kQuantized{DType::Int8, DType::UInt8, DType::Int16, DType::UInt16};
constexpr ir::DTypeSet kReals = ir::kHalfFloats | ir::DTypeSet{DType::Float32};
constexpr ir::DTypeSet kInt32{DType::Int32};

/// Whether the SIMD kernels can do it: they take bytes, in rows that share a scale.
bool suits_byte_kernels(const PrepareContext& node, const kernels::QuantizationParams& params) {
  return !node.backend().instruction_set().empty() && kByteTypes.contains(params.quantized) &&
         !ir::kHalfFloats.contains(params.precision) && params.loops.stride[2][params.loops.depth - 1] == 0;
}

void emit_byte_kernels(PrepareContext& node, const QuantizationProblem& problem) {
  const kernels::IntegerKernels& table = integer_kernels_for(node, problem.params.loops, 1);
  const bool quantizes = problem.params.step == QuantizationStep::Quantize;
  node.emit({ir::text(quantizes ? "quantize_" : "dequantize_", table.name)}, [=, &table](RunContext& run) {
    const kernels::QuantizationData data = problem.addresses(run);
    const std::uint8_t flip = flip_of(problem.params.quantized);
    const auto convert = [&](const kernels::Block& block, int64_t to, int64_t from, int64_t slot) {
      const int32_t zero_point =
          data.zero_point == nullptr ? 0 : data.zero_point[problem.params.shares_zero_point ? 0 : slot];
      const kernels::ByteCoding coding{zero_point + flip, flip};
      if (quantizes) {
        table.quantize(block, static_cast<const float*>(data.x) + from, data.scale[slot], {coding},
                       static_cast<std::uint8_t*>(data.y) + to);
      } else {
        table.dequantize(block, static_cast<const std::uint8_t*>(data.x) + from, coding, data.scale[slot],
                         static_cast<float*>(data.y) + to);
      }
    };
    for_each_block(run.threads(), problem.params.loops, 0.5, [&](const Offsets& at, const kernels::Block& block) {
      kernels::Block part = block;
      if (block.row_stride[2] != 0) part.rows = 1;
      for (int64_t row = 0; row < block.rows; row += part.rows) {
        convert(part, at[0] + (row * block.row_stride[0]), at[1] + (row * block.row_stride[1]),
                at[2] + (row * block.row_stride[2]));
      }
    });
  });
}

/// QuantizeLinear and DequantizeLinear: with one scale, with one for each index of an axis, or for each block of it.
class LinearQuantization final : public Operator {
 public:
  LinearQuantization(const NodeSpec& spec, QuantizationStep step)
      : step_(step),
        axis_(spec.attributes.get_int("axis", 1)),
        block_size_(spec.attributes.get_int("block_size", 0)),
        output_type_(static_cast<DType>(spec.attributes.get_int("output_dtype", 0))),
        precision_(
            static_cast<DType>(step == QuantizationStep::Quantize ? spec.attributes.get_int("precision", 0) : 0)) {
    require(precision_ == DType::Undefined || ir::kFloats.contains(precision_),
            "precision must be a floating-point type, but is ", precision_);
    require(block_size_ >= 0, "block_size must not be negative, but is ", block_size_);
  }

  void infer_types(InferContext& node) const override {
    const bool quantizes = step_ == QuantizationStep::Quantize;
    const DType implied =
        quantizes ? (node.has_input(kZeroPoint) ? node.dtype(kZeroPoint) : DType::UInt8) : node.dtype(kScale);
    const DType dtype = output_type_ == DType::Undefined ? implied : output_type_;
    node.set_dtype(0, dtype);
    require((quantizes ? kQuantized : kReals).contains(dtype), "the output cannot be of type ", dtype);
    node.require_dtype(kScale, kReals | kInt32);
    node.require_dtype(kZeroPoint, {quantizes ? dtype : node.dtype(kX)});
  }

  void infer_shapes(InferContext& node) const override {
    node.set_shape(0, node.shape(kX));
    if (!ir::is_concrete(node.shape(kScale))) return;
    if (is_per_tensor(node)) {
      require(!node.has_input(kZeroPoint) || ir::may_equal(ir::element_count(node.shape(kZeroPoint)), 1),
              "a single scale needs a single zero point");
      return;
    }
    const int axis = ir::normalize_axis(axis_, node.rank(kX));
    Shape scales = node.shape(kX);
    if (block_size_ > 0 && scales[axis] > 0) scales[axis] = ((scales[axis] - 1) / block_size_) + 1;
    node.require_shape(kScale, block_size_ > 0 ? scales : Shape{scales[axis]});
    node.require_shape(kZeroPoint, node.shape(kScale));
  }

  void arrange(LayoutContext& node) const override {
    const Layout layout{node.order(kX), Gaps::BetweenRows};
    if (!ir::kHalfFloats.contains(precision_)) node.run_on_backend();
    node.read(kX, layout);
    if (step_ == QuantizationStep::Quantize) node.read_as(kX, DType::Float32);
    node.read_as(kScale, DType::Float32);
    node.read_as(kZeroPoint, DType::Int32);
    node.write(0, layout);
  }

  void prepare(PrepareContext& node) const override {
    const Operand x = node.input(kX);
    const Operand scale = node.input(kScale);
    const Operand y = node.output(0);
    if (is_per_tensor(node)) return emit_scaling(node, x, scale.reshaped({}), y);

    const int axis = ir::normalize_axis(axis_, x.rank());
    if (block_size_ == 0) {
      Shape aligned = Shape::filled(x.rank(), 1);
      aligned[axis] = x.shape[axis];
      return emit_scaling(node, x, scale.reshaped(aligned), y);
    }
    const int64_t whole = x.shape[axis] / block_size_;
    emit_blocks(node, axis, 0, whole, block_size_);
    emit_blocks(node, axis, whole, 1, x.shape[axis] % block_size_);
  }

 private:
  static bool is_per_tensor(const TypeContext& node) { return ir::element_count(node.shape(kScale)) == 1; }

  /// Each element takes the scale, and the zero point, that lies under it once `scale` is broadcast.
  void emit_scaling(PrepareContext& node, const Operand& x, const Operand& scale, const Operand& y) const {
    Operand zero_point = node.input(kZeroPoint);
    const bool shares_zero_point = !zero_point || zero_point.size() == 1;
    if (!shares_zero_point) zero_point.offset += scale.offset - node.input(kScale).offset;
    const QuantizationProblem problem{{.step = step_,
                                       .loops = loops_over({y, x, scale.broadcast_to(y.shape)}),
                                       .shares_zero_point = shares_zero_point,
                                       .quantized = step_ == QuantizationStep::Quantize ? y.dtype : x.dtype,
                                       .precision = precision_},
                                      x,
                                      scale,
                                      zero_point,
                                      y};
    if (suits_byte_kernels(node, problem.params)) return emit_byte_kernels(node, problem);
    node.backend().convert_quantized(node, problem);
  }

  /// `count` blocks from number `first` on, each of `length` elements, which become an axis of their own.
  void emit_blocks(PrepareContext& node, int axis, int64_t first, int64_t count, int64_t length) const {
    if (count == 0 || length == 0) return;
    const auto blocks = [&](const Operand& operand, int64_t start, int64_t size) {
      Shape shape = operand.shape;
      shape[axis] = size;
      shape.insert(axis, count);
      return operand.sliced(axis, start, count * size).reshaped(shape);
    };
    emit_scaling(node, blocks(node.input(kX), first * block_size_, length), blocks(node.input(kScale), first, 1),
                 blocks(node.output(0), first * block_size_, length));
  }

  QuantizationStep step_;
  int64_t axis_;
  int64_t block_size_;
  DType output_type_;
  DType precision_;
};

class DynamicQuantizeLinear final : public Operator {
 public:
  void infer_types(InferContext& node) const override {
    node.set_dtype(0, DType::UInt8);
    node.set_dtype(1, DType::Float32);
    node.set_dtype(2, DType::UInt8);
  }

  void infer_shapes(InferContext& node) const override {
    node.set_shape(0, node.shape(kX));
    node.set_shape(1, {});
    node.set_shape(2, {});
  }

  bool expand(Expansion& node) const override {
    const Term x = node.input(kX);
    const Term zero = node.scalar(0, x);
    const Term least = node.apply("Min", {node.apply("ReduceMin", {x}, {{"keepdims", 0}}), zero});
    const Term most = node.apply("Max", {node.apply("ReduceMax", {x}, {{"keepdims", 0}}), zero});
    const Term step =
        node.apply("Div", {node.apply("Sub", {most, least}), node.scalar(std::numeric_limits<std::uint8_t>::max(), x)});
    // Any scale represents a tensor of zeros, except zero itself.
    const Term scale = node.apply("Where", {node.apply("Equal", {step, zero}), node.scalar(1, x), step});
    const Term zero_point = node.apply("QuantizeLinear", {node.apply("Neg", {least}), scale});
    node.set_output(0, node.apply("QuantizeLinear", {x, scale, zero_point}));
    node.set_output(1, scale);
    node.set_output(2, zero_point);
    return true;
  }
};

constexpr OperatorEntry kQuantizeOps[] = {
    {"QuantizeLinear",
     {10},
     {2, 3},
     {1, 1},
     kReals | kInt32,
     Kernels::Backend,
     make<LinearQuantization, QuantizationStep::Quantize>},
    {"DequantizeLinear",
     {10},
     {2, 3},
     {1, 1},
     kQuantized | kInt32,
     Kernels::Backend,
     make<LinearQuantization, QuantizationStep::Dequantize>},
    {"DynamicQuantizeLinear", {11}, {1, 1}, {3, 3}, {DType::Float32}, Kernels::Simd, make<DynamicQuantizeLinear>},
};

}  // namespace

OperatorTable quantize_ops() { return kQuantizeOps; }

}  // namespace minirt::runtime
