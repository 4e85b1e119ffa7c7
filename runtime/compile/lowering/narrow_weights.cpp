#include "compile/lowering/narrow_weights.h"

#include <algorithm>
#include <cmath>

#include "compile/lowering/epilogue.h"
#include "compile/lowering/quantized.h"
#include "ops/nn/stored_weight.h"
#include "ops/quantization/coding.h"
#include "passes/queries.h"

namespace minirt::runtime::lowering {
namespace {

// Smaller weights stay in the cache, where floats are faster, and save little memory.
constexpr int64_t kLeastNarrowMatrix = 16 * 1024;
constexpr int64_t kLeastNarrowConv = 64 * 1024;

/// A constant, and what lies between it and its reader.
struct NarrowConstant {
  Value* codes = nullptr;
  /// A Cast or a DequantizeLinear, or null in a model of half floats.
  const Node* widening = nullptr;
  /// Whether the reader sees a matrix the other way round.
  bool is_transposed = false;
  /// The axis of `codes` along which the scales run. Absent unless there are several.
  std::optional<int> axis;

  const Tensor& tensor() const { return *Rewriter::constant(codes); }
  bool is_quantized() const { return widening != nullptr && widening->is("DequantizeLinear"); }

  /// The scales (input 1) or the zero points (input 2) as float32. A single one is repeated.
  Tensor coding(int input, const Shape& shape) const {
    const Tensor* given = Rewriter::constant(widening->input(input));
    std::vector<double> numbers = given != nullptr ? given->to_doubles() : std::vector<double>{0};
    numbers.resize(ir::element_count(shape), double{numbers.front()});
    return Tensor::from_doubles(DType::Float32, shape, numbers);
  }
};

bool swaps_two_axes(const Rewriter& graph, const Node* node) {
  return is_built_in(graph, node, "Transpose") &&
         passes::permutation_of(*node, passes::rank_of(node->input(0))) == passes::Integers{1, 0};
}

/// Steps back over a Transpose, and returns whether there was one.
bool skip_transpose(const Rewriter& graph, Value*& value) {
  const Node* transpose = Rewriter::producer(value, "Transpose");
  if (!swaps_two_axes(graph, transpose)) return false;
  value = transpose->input(0);
  return true;
}

/// Whether the kernels give the very numbers that this DequantizeLinear does.
bool has_plain_coding(const Node& dequantize) {
  const Tensor* scale = Rewriter::constant(dequantize.input(1));
  const Tensor* zero_point = Rewriter::constant(dequantize.input(2));
  if (scale == nullptr || scale->size() == 0 || scale->rank() > 1 || !is_float(dequantize.input(1)) ||
      dequantize.attributes.get_int("block_size", 0) != 0 ||
      (dequantize.input(2) != nullptr && (zero_point == nullptr || zero_point->size() != scale->size()))) {
    return false;
  }
  const DType real = passes::dtype_of(dequantize.output());
  if (real == DType::Float32) return true;
  // Rounding only drops bits, so no product may leave the range of a float16.
  constexpr double kLargestScale = 256;
  return real == scale->dtype() &&
         std::ranges::all_of(scale->to_doubles(), [](double step) { return std::abs(step) <= kLargestScale; });
}

std::optional<NarrowConstant> narrow_constant(const Rewriter& graph, Value* value) {
  if (!is_float(value)) return std::nullopt;
  NarrowConstant found{.codes = value};
  found.is_transposed = skip_transpose(graph, found.codes);
  const Node* producer = found.codes->producer();
  bool transposes_codes = false;
  if (is_built_in(graph, producer, "DequantizeLinear") ||
      (is_built_in(graph, producer, "Cast") && value->type.dtype == DType::Float32)) {
    found.widening = producer;
    found.codes = producer->input(0);
    transposes_codes = skip_transpose(graph, found.codes);
    found.is_transposed = found.is_transposed != transposes_codes;
  }
  const Tensor* codes = Rewriter::constant(found.codes);
  if (codes == nullptr || codes->rank() < 2 || codes->size() < kLeastNarrowMatrix) return std::nullopt;
  if (!found.is_quantized()) return ir::kHalfFloats.contains(codes->dtype()) ? std::optional(found) : std::nullopt;
  if (!kByteTypes.contains(codes->dtype()) || !has_plain_coding(*producer)) return std::nullopt;
  const int64_t scales = Rewriter::constant(producer->input(1))->size();
  if (scales == 1) return found;
  const int axis = ir::normalize_axis(producer->attributes.get_int("axis", 1), codes->rank());
  found.axis = transposes_codes ? 1 - axis : axis;
  return codes->shape()[*found.axis] == scales ? std::optional(found) : std::nullopt;
}

/// A product, and the axis of its stored weight that has the columns.
struct NarrowProduct {
  Product product;
  NarrowConstant weight;
  int column_axis;

  static std::optional<NarrowProduct> of(const Rewriter& graph, const Node& node) {
    const std::optional<Product> product = Product::of(graph, &node);
    if (!product || product->op_type == "ConvTranspose" || product->attributes.has(kWeightTypeAttribute)) {
      return std::nullopt;
    }
    const std::optional<NarrowConstant> weight = narrow_constant(graph, product->b);
    if (!weight || passes::dtype_of(product->a) != passes::dtype_of(product->b)) return std::nullopt;
    const bool is_conv = product->op_type == "Conv";
    if (is_conv && (weight->is_transposed || weight->tensor().size() < kLeastNarrowConv)) return std::nullopt;
    const bool by_rows = is_conv || weight->is_transposed != product->attributes.get_bool("transB", false);
    const int column_axis = by_rows ? 0 : weight->tensor().rank() - 1;
    if (weight->axis.value_or(column_axis) != column_axis) return std::nullopt;
    return NarrowProduct{*product, *weight, column_axis};
  }
};

/// The table of a Gather of whole rows, if something widens it first.
std::optional<NarrowConstant> widened_table(const Rewriter& graph, const Node& node) {
  if (!is_built_in(graph, &node, "Gather")) return std::nullopt;
  const std::optional<NarrowConstant> table = narrow_constant(graph, node.input(0));
  const bool suits = table && table->widening != nullptr && !table->is_transposed &&
                     ir::normalize_axis(node.attributes.get_int("axis", 0), table->tensor().rank()) == 0;
  return suits ? table : std::nullopt;
}

/// Whether nothing will need `value` itself once the rules have fired.
bool is_read_narrow(const Rewriter& graph, const Value* value, bool may_transpose = true) {
  return value != nullptr && std::ranges::all_of(value->uses(), [&](const ir::Use& use) {
           if (use.node == nullptr) return false;
           if (may_transpose && swaps_two_axes(graph, use.node))
             return is_read_narrow(graph, use.node->output(), false);
           return use.index == 1 ? NarrowProduct::of(graph, *use.node).has_value()
                                 : use.index == 0 && widened_table(graph, *use.node).has_value();
         });
}

bool is_large_widening(const Node& cast) {
  const Value* halves = cast.input(0);
  const Shape* shape = shape_of(halves);
  return cast.is("Cast") && ir::kHalfFloats.contains(passes::dtype_of(halves)) &&
         passes::dtype_of(cast.output()) == DType::Float32 && shape != nullptr && shape->rank() >= 2 &&
         ir::element_count(*shape) >= kLeastNarrowMatrix;
}

/// Whether the optimizer would rather have floats, to fold a factor for each channel into them.
bool feeds_scaled_convolution(const Node& cast) {
  const Node* conv = Rewriter::sole_consumer(cast.output());
  if (conv == nullptr || !passes::lists("Conv ConvTranspose", conv->op_type)) return false;
  const Node* next = Rewriter::sole_consumer(conv->output());
  return next != nullptr && passes::lists("BatchNormalization Mul Div", next->op_type);
}

}  // namespace

// Before: y = Cast(constant), or DequantizeLinear(constants)    After: an initializer y
bool widen_unless_kept_narrow(Rewriter& graph, Node& widening) {
  if (widening.is("Cast") && !is_large_widening(widening)) return false;
  return !is_read_narrow(graph, widening.output()) && dequantize_constant(graph, widening);
}

// Before: y = Cast(constant)    After: an initializer y
bool widen_leftover_cast(Rewriter& graph, Node& cast) {
  return is_large_widening(cast) && dequantize_constant(graph, cast);
}

// Before: MatMul(x, Transpose(DequantizeLinear(w, scales)))    After: MatMulFused(x, w, transB = 1, weight_scales)
bool multiply_by_narrow_weight(Rewriter& graph, Node& node) {
  std::optional<NarrowProduct> match = NarrowProduct::of(graph, node);
  if (!match) return false;
  auto& [product, weight, column_axis] = *match;
  const Shape columns{weight.tensor().shape()[column_axis]};
  write_stored_weight(product.attributes, weight.tensor().dtype(), product.b->type.dtype,
                      weight.is_quantized() ? weight.coding(1, columns) : Tensor(),
                      weight.is_quantized() ? weight.coding(2, columns) : Tensor());
  if (weight.is_transposed) product.attributes.set({"transB", column_axis == 0 ? 1 : 0});
  product.b = weight.codes;
  graph.replace(node, product.fused_op_type(), product.fused_inputs(), product.fused_attributes(), kPrivateDomain);
  return true;
}

// Before: Gather(Cast(table), i)    Gather(DequantizeLinear(table, scales, zero points, axis = 0), i)
// After:  Cast(Gather(table, i))    (Cast(Gather(table, i)) - Gather(zero points, i)) * Gather(scales, i)
bool gather_before_widening(Rewriter& graph, Node& gather) {
  const std::optional<NarrowConstant> table = widened_table(graph, gather);
  if (!table) return false;
  const auto pick = [&](Value* rows) {
    Value* picked = graph.add("Gather", {rows, gather.input(1)});
    picked->producer()->name = gather.display_name();
    return picked;
  };
  const auto cast = [&](Value* x, DType dtype) { return graph.add("Cast", {x}, {{"to", static_cast<int>(dtype)}}); };
  Value* real = cast(pick(table->codes), DType::Float32);
  if (!table->is_quantized()) return graph.bypass(gather, real);

  Shape shape = Shape::filled(table->axis ? table->tensor().rank() - *table->axis : 0, 1);
  if (table->axis) shape[0] = table->tensor().shape()[*table->axis];
  const auto coding = [&](int input) {
    Value* numbers = graph.add_constant(table->coding(input, shape), table->codes->name + "_coding");
    return table->axis == 0 ? pick(numbers) : numbers;
  };
  if (table->widening->input(2) != nullptr) real = graph.add("Sub", {real, coding(2)});
  real = graph.add("Mul", {real, coding(1)});
  const DType dtype = gather.input(0)->type.dtype;
  return graph.bypass(gather, dtype == DType::Float32 ? real : cast(real, dtype));
}

std::optional<std::vector<Tensor>> PostponedWidening::evaluate(const Node& node, std::size_t max_bytes) const {
  if (is_large_widening(node) && !feeds_scaled_convolution(node)) return std::nullopt;
  return semantics_.evaluate(node, max_bytes);
}

}  // namespace minirt::runtime::lowering
