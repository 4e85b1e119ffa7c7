// Pack, Unpack and DequantizePacked: codes of a few bits, kept in bytes or words.
#include <bit>
#include <limits>

#include "ops/tensor/common.h"
#include "reference/code_packing.h"
#include "reference/gguf_blocks.h"

namespace minirt::runtime {
namespace {

using kernels::reference::CodePacking;
using kernels::reference::GgufFormat;

static_assert(std::endian::native == std::endian::little, "a row of words is read as a row of bytes");

constexpr ir::DTypeSet kWordTypes{DType::UInt8, DType::UInt32};

CodePacking read_packing(const Attributes& attributes) {
  if (attributes.has("bits")) {
    require(!attributes.has("radix") && !attributes.has("group_size"), "bits excludes radix and group_size");
    const int64_t bits = attributes.get_int("bits");
    require(bits >= 1 && bits <= 8, "bits must be 1 to 8, but is ", bits);
    return {std::uint64_t{1} << bits, 1, static_cast<int>(bits)};
  }
  const int64_t radix = attributes.get_int("radix");
  const int64_t group_size = attributes.get_int("group_size");
  require(radix >= 2 && radix <= 256, "radix must be 2 to 256, but is ", radix);
  require(group_size > 0, "group_size must be positive, but is ", group_size);
  int64_t numbers = 1;
  for (int64_t digit = 0; digit < group_size; ++digit, numbers *= radix) {
    require(numbers <= std::numeric_limits<int64_t>::max() / radix, "a group_size of ", group_size, " in radix ", radix,
            " needs more than 63 bits");
  }
  return {static_cast<std::uint64_t>(radix), group_size,
          static_cast<int>(std::bit_width(static_cast<std::uint64_t>(numbers - 1)))};
}

/// Turns each line of input 0 along an axis into one of another length.
class Repacking : public Operator {
 public:
  explicit Repacking(const NodeSpec& spec)
      : packing_(read_packing(spec.attributes)), axis_(spec.attributes.get_int("axis", -1)) {}

  void arrange(LayoutContext& node) const final {
    AxisOrder order = axis_range(0, node.rank(0));
    order.erase(axis(node));
    order.push_back(axis(node));
    node.read(0, {order});
    node.write(0, {order});
  }

  void prepare(PrepareContext& node) const final {
    const Operand x = node.input(0);
    const Operand y = node.output(0);
    const auto line = [along = axis(node)](const RunContext& run, const Operand& lines, int64_t index) {
      const std::size_t bytes = lines.shape[along] * dtype_size(lines.dtype);
      return std::span(reinterpret_cast<std::uint8_t*>(run.bytes(lines)) + (index * bytes), bytes);
    };
    const int64_t length = y.shape[axis(node)];
    node.emit({"repack"}, [=, this](RunContext& run) {
      constexpr double kCyclesPerElement = 20;
      const double cycles = kCyclesPerElement * static_cast<double>(length);
      run.threads().parallel_for(y.size() / length, cycles, [&](int64_t begin, int64_t end, int /*thread*/) {
        for (int64_t i = begin; i < end; ++i) convert(line(run, x, i), line(run, y, i));
      });
    });
  }

 protected:
  const CodePacking& packing() const { return packing_; }
  int axis(const TypeContext& node) const { return ir::normalize_axis(axis_, node.rank(0)); }

  int64_t words_for(int64_t codes, DType word) const {
    if (codes == kUnknown) return kUnknown;
    const auto parts = [](int64_t whole, int64_t part) { return (whole / part) + (whole % part != 0 ? 1 : 0); };
    const int64_t bits = ir::checked_multiply(parts(codes, packing_.group_size), packing_.group_bits);
    return parts(bits, 8 * static_cast<int64_t>(dtype_size(word)));
  }

  void set_length(InferContext& node, int64_t length) const {
    Shape shape = node.shape(0);
    shape[axis(node)] = length;
    node.set_shape(0, shape);
  }

 private:
  virtual void convert(std::span<const std::uint8_t> from, std::span<std::uint8_t> to) const = 0;

  CodePacking packing_;
  int64_t axis_;
};

class Pack final : public Repacking {
 public:
  explicit Pack(const NodeSpec& spec)
      : Repacking(spec), word_(dtype_attribute(spec.attributes, "output_type", DType::UInt8)) {
    require(kWordTypes.contains(word_), "output_type must be uint8 or uint32, but is ", word_);
  }

  void infer_types(InferContext& node) const override { node.set_dtype(0, word_); }
  void infer_shapes(InferContext& node) const override {
    set_length(node, words_for(node.shape(0)[axis(node)], word_));
  }

 private:
  void convert(std::span<const std::uint8_t> from, std::span<std::uint8_t> to) const override {
    require(kernels::reference::pack_codes(packing(), from, to), "every code must be below ", packing().radix);
  }

  DType word_;
};

class Unpack final : public Repacking {
 public:
  using Repacking::Repacking;

  void infer_types(InferContext& node) const override { node.set_dtype(0, DType::UInt8); }

  void infer_shapes(InferContext& node) const override {
    node.require_dtype(1, {DType::Int64});
    require_scalar(node, 1);
    const Tensor* given = node.value(1);
    const int64_t count = given != nullptr ? given->to_integer() : kUnknown;
    require(given == nullptr || count >= 0, "count must not be negative, but is ", count);
    const int64_t words = words_for(count, node.dtype(0));
    require(ir::may_equal(node.shape(0)[axis(node)], words), count, " codes take ", words, " words, but input ",
            node.input_name(0), " is ", node.shape(0));
    set_length(node, count);
  }

 private:
  void convert(std::span<const std::uint8_t> from, std::span<std::uint8_t> to) const override {
    require(kernels::reference::unpack_codes(packing(), from.data(), to), "a group holds more than ",
            packing().group_size, " digits in radix ", packing().radix);
  }
};

const GgufFormat& read_gguf_format(const Attributes& attributes) {
  const std::string name = attributes.get_string("format");
  std::string known;
  for (const GgufFormat& format : kernels::reference::gguf_formats()) {
    if (name == ir::text("gguf:", format.name)) return format;
    known += ir::text(" gguf:", format.name);
  }
  fail(ErrorCode::Unsupported, "the format '", name, "' is not supported. These are:", known);
}

class DequantizePacked final : public Operator {
 public:
  explicit DequantizePacked(const NodeSpec& spec)
      : format_(read_gguf_format(spec.attributes)),
        shape_(to_shape(spec.attributes.get_ints("shape"))),
        dtype_(dtype_attribute(spec.attributes, "output_dtype", DType::Float32)) {
    require(ir::kFloats.contains(dtype_), "output_dtype must be a floating-point type, but is ", dtype_);
    require(!shape_.empty() && shape_.back() % format_.elements == 0, "the last axis of shape ", shape_,
            " must hold whole blocks of ", format_.elements);
  }

  void infer_types(InferContext& node) const override { node.set_dtype(0, dtype_); }

  void infer_shapes(InferContext& node) const override {
    node.require_shape(0, {ir::checked_multiply(blocks(), format_.bytes)});
    node.set_shape(0, shape_);
  }

  /// Only a Cast rounds to 16 bits.
  bool expand(Expansion& node) const override {
    if (dtype_ == DType::Float32) return false;
    const Attributes attributes{{"format", ir::text("gguf:", format_.name)}, {"shape", shape_}};
    node.set_output(0, node.cast(node.apply("DequantizePacked", {node.input(0)}, attributes), dtype_));
    return true;
  }

  void prepare(PrepareContext& node) const override {
    node.emit({ir::text("dequantize_", format_.name)}, [this, x = node.input(0), y = node.output(0)](RunContext& run) {
      constexpr double kCyclesPerElement = 8;
      const std::uint8_t* bytes = run.data<std::uint8_t>(x);
      auto* values = run.data<float>(y);
      run.threads().parallel_for(blocks(), kCyclesPerElement * format_.elements,
                                 [&](int64_t begin, int64_t end, int /*thread*/) {
                                   for (int64_t i = begin; i < end; ++i)
                                     format_.decode(bytes + (i * format_.bytes), values + (i * format_.elements));
                                 });
    });
  }

 private:
  int64_t blocks() const { return ir::element_count(shape_) / format_.elements; }

  GgufFormat format_;
  Shape shape_;
  DType dtype_;
};

constexpr OperatorEntry kPackingOps[] = {
    {"Pack", {29}, {1, 1}, {1, 1}, {DType::UInt8}, Kernels::Plain, make<Pack>},
    {"Unpack", {29}, {2, 2}, {1, 1}, kWordTypes, Kernels::Plain, make<Unpack>},
    {"DequantizePacked", {29}, {1, 1}, {1, 1}, {DType::UInt8}, Kernels::Plain, make<DequantizePacked>},
};

}  // namespace

OperatorTable packing_ops() { return kPackingOps; }

}  // namespace minirt::runtime
