// Brings quantized weights of every spelling into the packed form of MatMulNBits and GatherBlockQuantized.
#include <algorithm>

#include "compile/lowering/epilogue.h"
#include "compile/lowering/quantized.h"
#include "compile/program.h"
#include "ir/small_integers.h"
#include "params/block_product.h"
#include "passes/queries.h"

namespace minirt::runtime::lowering {
namespace {

/// Smaller weights stay in the cache, where floats are faster.
constexpr int64_t kLeastPackedWeights = 16 * 1024;

/// A DequantizeLinear of a constant matrix, whose scales run along its columns or in blocks along its depth.
struct CodedMatrix {
  const Tensor* codes;
  const Tensor* scales;
  const Tensor* zero_points;
  int depth_axis;
  /// 0 where a scale serves a whole column.
  int64_t block;

  static std::optional<CodedMatrix> of(const Rewriter& graph, const Node* node, int depth_axis) {
    if (!is_built_in(graph, node, "DequantizeLinear")) return std::nullopt;
    CodedMatrix matrix{Rewriter::constant(node->input(0)), Rewriter::constant(node->input(1)),
                       Rewriter::constant(node->input(2)), depth_axis, node->attributes.get_int("block_size", 0)};
    const auto& [codes, scales, zero_points, _, block] = matrix;
    if (codes == nullptr || codes->rank() != 2 || codes->size() < kLeastPackedWeights ||
        dtype_size(codes->dtype()) != 1 || scales == nullptr || !is_float(node->input(1)) ||
        (node->input(2) != nullptr && (zero_points == nullptr || zero_points->size() != scales->size()))) {
      return std::nullopt;
    }
    if (scales->size() == 1) matrix.block = 0;
    const int axis = scales->size() == 1 ? 1 - depth_axis : ir::normalize_axis(node->attributes.get_int("axis", 1), 2);
    const bool suits = axis == (block > 0 ? depth_axis : 1 - depth_axis) && block % kernels::kBlockQuantum == 0 &&
                       block <= 2 * matrix.depth() &&
                       (scales->size() == 1 || scales->size() == matrix.columns() * matrix.blocks());
    return suits ? std::optional(matrix) : std::nullopt;
  }

  int64_t depth() const { return codes->shape()[depth_axis]; }
  int64_t columns() const { return codes->shape()[1 - depth_axis]; }
  int64_t block_length() const {
    return block > 0 ? block : (depth() + kernels::kBlockQuantum - 1) / kernels::kBlockQuantum * kernels::kBlockQuantum;
  }
  int64_t blocks() const { return ((depth() - 1) / block_length()) + 1; }
  int bits() const { return packed_bits(codes->dtype()) > 0 ? packed_bits(codes->dtype()) : 8; }
  /// What makes every code unsigned.
  int offset() const { return storage_type(codes->dtype()) == DType::Int8 ? 1 << (bits() - 1) : 0; }

  Tensor packed_codes() const {
    const int64_t length = blocks() * block_length();
    const int64_t width = codes->shape()[1];
    const auto shift = static_cast<std::byte>(offset());
    const DType small = bits() == 4 ? DType::UInt4 : DType::UInt2;
    Tensor columnwise(bits() == 8 ? DType::UInt8 : small, {columns(), length});
    std::byte* target = columnwise.bytes();
    std::fill_n(target, columnwise.size(), std::byte{0});
    // Bands of rows keep what a transposition reads in the cache.
    constexpr int64_t kBand = 64;
    const int64_t step = depth_axis == 0 ? width : 1;
    for (int64_t first = 0, count = columns(); first < depth(); first += kBand) {
      const int64_t last = std::min(first + kBand, depth());
      for (int64_t column = 0; column < count; ++column) {
        const std::byte* source = codes->bytes() + (depth_axis == 0 ? column : column * width);
        for (int64_t k = first; k < last; ++k) target[(column * length) + k] = source[k * step] ^ shift;
      }
    }
    return ir::pack_small_integers(columnwise);
  }

  /// As float32 [columns][blocks], from one number, one for each column, or one for each block.
  Tensor for_each_block(const Tensor* given, int addend) const {
    const std::vector<double> numbers = given != nullptr ? given->to_doubles() : std::vector<double>{0};
    Tensor result(DType::Float32, {columns(), blocks()});
    const int64_t count = blocks();
    for (int64_t i = 0; float& number : result.values<float>()) {
      const int64_t index = depth_axis == 0 ? (i % count * columns()) + (i / count) : i;
      number = static_cast<float>(numbers[numbers.size() > 1 ? index : 0] + addend);
      ++i;
    }
    return result;
  }
};

bool multiply_by_packed(Rewriter& graph, Node& node, bool takes_byte_columns) {
  const std::optional<Product> product = Product::of(graph, &node);
  if (!product || product->attributes.get_bool("transA", false) || product->attributes.get_float("alpha", 1) != 1 ||
      product->attributes.get_float("beta", 1) != 1 || passes::dtype_of(product->a) != passes::dtype_of(product->b)) {
    return false;
  }
  const Node* source = product->b->producer();
  int depth_axis = product->attributes.get_bool("transB", false) ? 1 : 0;
  if (is_built_in(graph, source, "Transpose") && passes::permutation_of(*source, 2) == passes::Integers{1, 0}) {
    source = source->input(0)->producer();
    depth_axis = 1 - depth_axis;
  }
  const std::optional<CodedMatrix> matrix = CodedMatrix::of(graph, source, depth_axis);
  if (!matrix || (matrix->bits() == 8 && matrix->block == 0) != takes_byte_columns ||
      (product->bias != nullptr && product->bias->type.shape != Shape{matrix->columns()})) {
    return false;
  }
  const auto add = [&](Tensor tensor) { return graph.add_constant(std::move(tensor), product->b->name + "_packed"); };
  const Tensor zero_points = matrix->for_each_block(matrix->zero_points, matrix->offset());
  const auto middle = static_cast<float>(1 << (matrix->bits() - 1));
  const bool is_symmetric = std::ranges::count(zero_points.values<float>(), middle) == zero_points.size();
  graph.replace(node, "BlockMatMul",
                {product->a, add(matrix->packed_codes()), add(matrix->for_each_block(matrix->scales, 0)),
                 is_symmetric ? nullptr : add(zero_points), nullptr, product->bias},
                {{"K", matrix->depth()},
                 {"N", matrix->columns()},
                 {"bits", matrix->bits()},
                 {"block_size", matrix->block_length()},
                 {kOperationAttribute, product->operation}},
                kPrivateDomain);
  return true;
}

}  // namespace

// Before: MatMul(x, DequantizeLinear(codes of a few bits, or bytes in blocks))    After: BlockMatMul(x, packed codes)
bool multiply_by_blocks(Rewriter& graph, Node& node) { return multiply_by_packed(graph, node, false); }

// The same for bytes with a scale for each column, where the back end has no narrow weights of its own.
bool multiply_by_byte_columns(Rewriter& graph, Node& node) { return multiply_by_packed(graph, node, true); }

// Before: GatherBlockQuantized(int4 table, a byte for each code)    After: BlockGather(uint8 table, two in a byte)
bool pack_gathered_table(Rewriter& graph, Node& gather) {
  const Tensor* table = Rewriter::constant(gather.input(0));
  const Tensor* scales = Rewriter::constant(gather.input(2));
  const int bits = table != nullptr ? packed_bits(table->dtype()) : 0;
  if (bits == 0 || scales == nullptr || is_overridden(graph, gather) || table->size() < kLeastPackedWeights ||
      table->shape().back() % (8 / bits) != 0 ||
      ir::normalize_axis(gather.attributes.get_int("gather_axis", 0), table->rank()) == table->rank() - 1) {
    return false;
  }
  Shape shape = table->shape();
  shape.back() /= 8 / bits;
  Value* zero_points = gather.input(3);
  if (zero_points == nullptr) {
    constexpr int64_t kZero[] = {0};
    zero_points = graph.add_constant(Tensor::from_integers(table->dtype(), scales->shape(), kZero));
  }
  Attributes attributes = gather.attributes;
  attributes.set({"bits", bits});
  attributes.set({kOperationAttribute, gather.op_type});
  graph.replace(gather, "BlockGather",
                {graph.add_constant(ir::pack_small_integers(*table).reshaped(shape)), gather.input(1), gather.input(2),
                 zero_points},
                std::move(attributes), kPrivateDomain);
  return true;
}

}  // namespace minirt::runtime::lowering
