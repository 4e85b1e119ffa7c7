// MaxPool, AveragePool and LpPool, and MaxUnpool.
#include <algorithm>

#include "backends/backend.h"
#include "ops/nn/window.h"
#include "ops/operator.h"
#include "ops/pool/indices.h"
#include "ops/reduce/axes.h"
#include "ops/tensor/common.h"

namespace minirt::runtime {
namespace {

using kernels::PoolOp;
using kernels::WindowAxis;

class Pool : public Operator {
 public:
  explicit Pool(const NodeSpec& spec) : window_(spec.attributes, WindowKind::Pool) {
    require(!window_.kernel_shape().empty(), "the attribute 'kernel_shape' is missing");
  }

  void infer_shapes(InferContext& node) const override {
    const WindowAxes axes = slide(node);
    const Shape shape = windowed_shape(node.shape(0)[0], node.shape(0)[1], axes);
    for (int output = 0; output < node.output_count(); ++output) node.set_shape(output, shape);
  }

  void arrange(LayoutContext& node) const override {
    const Layout layout = stays_in_planes(node) ? Layout::dense(node.rank(0)) : Layout::channels_last(node.rank(0));
    node.run_on_backend();
    node.read(0, layout);
    node.write(0, layout);
  }

 protected:
  WindowAxes slide(const TypeContext& node) const { return window_.slide(node.shape(0), window_.kernel_shape()); }

  void emit_pool(PrepareContext& node, PoolOp op) const {
    const Operand x = node.input(0);
    const Operand y = node.output(0);
    const Layout pixels = Layout::channels_last(x.rank());
    if (pixels.admits(x.shape, x.strides) && pixels.admits(y.shape, y.strides)) {
      return node.backend().pool(node, {op, make_window(slide(node), x, y), y.shape[1]}, x, y);
    }
    node.backend().pool(node, {op, window_over_planes(slide(node), x, y), 1}, x, y);
  }

 private:
  /// The CPU pools planes where they lie, if their lines fill vectors. It does so at every column, whatever the stride.
  bool stays_in_planes(const LayoutContext& node) const {
    constexpr int64_t kLeastWidth = 32;
    const Shape& shape = node.shape(0);
    if (node.has_device() || shape.rank() > 4 || shape.back() < kLeastWidth || shape[1] < 2 || shape.contains(0))
      return false;
    const WindowAxis width = slide(node).back();
    const bool suits = (width.stride <= 2 || shape[1] <= 4) && width.output * width.stride <= 2 * width.input &&
                       width.kernel * width.dilation <= width.input;
    return suits && Layout::dense(shape.rank()).admits(shape, node.strides(0));
  }

  WindowAttributes window_;
};

class AveragePool final : public Pool {
 public:
  explicit AveragePool(const NodeSpec& spec)
      : Pool(spec),
        op_(spec.attributes.get_bool("count_include_pad", false) ? PoolOp::AverageWithPadding : PoolOp::Average) {}

  void prepare(PrepareContext& node) const override { emit_pool(node, op_); }

 private:
  PoolOp op_;
};

class MaxPool final : public Pool {
 public:
  explicit MaxPool(const NodeSpec& spec)
      : Pool(spec), column_major_(spec.attributes.get_bool("storage_order", false)) {}

  void infer_types(InferContext& node) const override {
    node.set_dtype(0, node.dtype(0));
    node.set_dtype(1, DType::Int64);
  }

  void arrange(LayoutContext& node) const override {
    if (is_on_backend(node)) Pool::arrange(node);
    if (node.has_output(1) && node.dtype(0) != DType::Float64) prefer_device(node, Problem::Floats);
    if (ir::kIntegers.contains(node.dtype(0))) {
      node.read_as(0, DType::Float32);
      node.write_as(0, DType::Float32);
    }
  }

  void prepare(PrepareContext& node) const override {
    if (is_on_backend(node)) {
      emit_pool(node, PoolOp::Max);
    } else {
      emit_max_pool_with_indices(node, slide(node), column_major_);
    }
    // A window that holds only padding gives -infinity, which would be cast to 0.
    if (node.dtype(0) == DType::Int8)
      node.backend().unary(node, {kernels::UnaryOp::Clip, INT8_MIN, INT8_MAX}, node.output(0), node.output(0));
  }

 private:
  static bool is_on_backend(const TypeContext& node) { return !node.has_output(1) && node.dtype(0) != DType::Float64; }

  bool column_major_;
};

class LpPool final : public Pool {
 public:
  explicit LpPool(const NodeSpec& spec) : Pool(spec), p_(read_exponent(spec.attributes)) {}

  /// The sum over a window is its average times its size, once the padding covers all that the windows reach.
  bool expand(Expansion& node) const override {
    Dims kernel;
    Dims strides;
    Dims dilations;
    InlineVector<int64_t, std::size_t{2} * ir::kMaxRank> pads;
    for (const WindowAxis& axis : slide(node)) pads.push_back(axis.pad_begin);
    double taps = 1;
    for (const WindowAxis& axis : slide(node)) {
      const int64_t reach = ((axis.output - 1) * axis.stride) + ((axis.kernel - 1) * axis.dilation) + 1;
      pads.push_back(std::max<int64_t>(reach - axis.pad_begin - axis.input, 0));
      kernel.push_back(axis.kernel);
      strides.push_back(axis.stride);
      dilations.push_back(axis.dilation);
      taps *= static_cast<double>(axis.kernel);
    }
    const Term average = node.apply("AveragePool", {absolute_power(node, widen(node, node.input(0)), p_)},
                                    {{"kernel_shape", kernel},
                                     {"strides", strides},
                                     {"dilations", dilations},
                                     {"pads", pads},
                                     {"count_include_pad", 1}});
    const Term sum = node.apply("Mul", {average, node.scalar(taps, average)});
    node.set_output(0, node.cast(root(node, sum, p_), node.dtype(0)));
    return true;
  }

 private:
  float p_;
};

class MaxUnpool final : public Operator {
 public:
  explicit MaxUnpool(const NodeSpec& spec) : window_(spec.attributes, WindowKind::Unpool) {}

  void infer_shapes(InferContext& node) const override {
    node.require_dtype(1, {DType::Int64});
    node.require_shape(1, node.shape(0));
    const WindowAxes axes = spread(node);
    const Shape implied = windowed_shape(node.shape(0)[0], node.shape(0)[1], axes);
    if (!node.has_input(2)) return node.set_shape(0, implied);
    const Tensor* given = node.value(2);
    if (given == nullptr) return node.set_shape(0, Shape::filled(implied.rank(), kUnknown));
    const Shape shape(*node.integers(2));
    require(shape.rank() == implied.rank() && *std::min_element(shape.begin(), shape.end()) >= 0 &&
                ir::may_equal(shape.slice(0, 2), implied.slice(0, 2)),
            "output_shape ", shape, " does not suit the input ", node.shape(0));
    node.set_shape(0, shape);
  }

  void arrange(LayoutContext& node) const override {
    // With an output shape the windows may matter, and a device takes those along three axes at most.
    if (node.rank(0) <= 5 || !node.has_input(2)) prefer_device(node);
  }

  void prepare(PrepareContext& node) const override {
    WindowAxes axes = spread(node);
    for (WindowAxis& axis : axes) std::swap(axis.input, axis.output);
    emit_max_unpool(node, axes);
  }

 private:
  WindowAxes spread(const TypeContext& node) const { return window_.spread(node.shape(0), window_.kernel_shape()); }

  WindowAttributes window_;
};

constexpr ir::DTypeSet kFloatsAndBytes = ir::kFloats | ir::DTypeSet{DType::Int8, DType::UInt8};

}  // namespace

OperatorTable pool_ops() {
  static constexpr OperatorEntry kPoolOps[] = {
      {"MaxPool", {1}, {1, 1}, {1, 2}, kFloatsAndBytes, Kernels::Backend, make<MaxPool>},
      {"AveragePool", {1}, {1, 1}, {1, 1}, ir::kFloats, Kernels::Backend, make<AveragePool>},
      {"LpPool", {1}, {1, 1}, {1, 1}, ir::kFloats, Kernels::Backend, make<LpPool>},
      {"MaxUnpool", {9}, {2, 3}, {1, 1}, ir::kFloats, Kernels::Device, make<MaxUnpool>},
  };
  return kPoolOps;
}

}  // namespace minirt::runtime
