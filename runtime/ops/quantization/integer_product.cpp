#include "ops/quantization/integer_product.h"

#include <algorithm>
#include <vector>

#include "backends/products.h"

namespace minirt::runtime {
namespace {

using kernels::IntegerProductPlan;
using kernels::IntegerResult;

/// What the kernels need for each output channel, worked out from the node's scales, zero points and bias.
class ColumnTerms {
 public:
  ColumnTerms(const PrepareContext& node, const ProductSignature& inputs, const IntegerProducts& products)
      : a_(node, inputs.a, products.a.dtype),
        b_(node, inputs.b, products.b.dtype),
        y_(node, inputs.y, products.y.dtype),
        given_bias_(node.input(inputs.bias)),
        alpha_(products.alpha),
        clamp_(products.params.conv.epilogue.activation),
        count_(products.params.conv.output_channels),
        zero_points_(count_ + kernels::kColumnSlack),
        bias_(zero_points_.size()),
        scales_(zero_points_.size()),
        addends_(zero_points_.size()) {}

  /// All but the addresses of the factors and the output.
  kernels::IntegerProductData data(const RunContext& run) {
    if (!is_current_) update(run);
    return {.x_coding = a_.bytes(run),
            .weight_zero_point = has_zero_points_ ? zero_points_.data() : nullptr,
            .bias = bias_.data(),
            .scale = scales_.data(),
            .addend = addends_.data(),
            .target = y_.target(run, clamp_)};
  }

 private:
  void update(const RunContext& run) {
    const float a_scale = alpha_ * a_.scale(run);
    const float y_scale = y_.scale(run);
    const int64_t bias_step = given_bias_.size() == 1 ? 0 : 1;
    const auto* sums_bias = given_bias_.dtype == DType::Int32 ? run.data<std::int32_t>(given_bias_) : nullptr;
    const auto* real_bias = sums_bias == nullptr ? run.data<float>(given_bias_) : nullptr;
    has_zero_points_ = false;
    for (int64_t column = 0; column < count_; ++column) {
      // The kernels take weights as signed.
      zero_points_[column] = b_.bytes(run, column).zero_point - kernels::kByteSign;
      has_zero_points_ = has_zero_points_ || zero_points_[column] != 0;
      scales_[column] = a_scale * b_.scale(run, column) / y_scale;
      if (sums_bias != nullptr) bias_[column] = sums_bias[column * bias_step];
      if (real_bias != nullptr) addends_[column] = real_bias[column * bias_step] / y_scale;
    }
    is_current_ = a_.is_constant() && b_.is_constant() && y_.is_constant() && (!given_bias_ || given_bias_.constant);
  }

  Coding a_;
  Coding b_;
  Coding y_;
  Operand given_bias_;
  float alpha_;
  kernels::Unary clamp_;
  int64_t count_;

  std::vector<std::int32_t> zero_points_;
  std::vector<std::int32_t> bias_;
  std::vector<float> scales_;
  std::vector<float> addends_;
  bool has_zero_points_ = false;
  bool is_current_ = false;
};

/// Calls `body(product, first, last, thread)` for runs of tasks that together cover those of `products` products.
void share_tasks(ThreadPool& threads, int64_t products, int64_t tasks, double cycles,
                 FunctionRef<void(int64_t, int64_t, int64_t, int)> body) {
  threads.parallel_for(products * tasks, cycles / static_cast<double>(products * tasks),
                       [&](int64_t first, int64_t last, int thread) {
                         for (int64_t product = first / tasks; product * tasks < last; ++product) {
                           const int64_t start = product * tasks;
                           body(product, std::max<int64_t>(first - start, 0), std::min(last - start, tasks), thread);
                         }
                       });
}

/// An operand as a batch of matrices. That of a convolution is a single one, of no particular shape.
Operand as_batch(Operand operand, bool is_conv) {
  if (is_conv) operand.shape = operand.strides = {1, 1};
  return operand;
}

/// The packed weights, with the batch axes of `products.b`.
Operand pack_integer_weights(PrepareContext& node, const IntegerProductPlan& plan, std::string_view kernels,
                             const IntegerProducts& products) {
  const Operand source = products.is_conv ? products.b : distinct_matrices(products.b);
  const Operand matrices = as_batch(source, products.is_conv);
  const int64_t count = matrix_count(matrices);
  const Packing packing{.format = ir::text("integer/", plan.name, "/", kernels, "/", plan.params.conv.groups,
                                           products.is_conv ? "" : "/matrices"),
                        .dtype = DType::UInt8,
                        .size = ir::checked_multiply(count, plan.packed_size),
                        .serves_every_shape = !plan.packing_depends_on_shape};
  Operand packed = node.pack(source, packing, [=](const std::byte* from, std::byte* to, ThreadPool& threads) {
    const auto target = [&](int64_t index) { return reinterpret_cast<std::uint8_t*>(to) + (index * plan.packed_size); };
    share_tasks(threads, count, plan.pack_tasks, static_cast<double>(count * plan.packed_size),
                [&](int64_t index, int64_t first, int64_t last, int /*thread*/) {
                  const auto* weight = reinterpret_cast<const std::uint8_t*>(from) + matrix_offset(matrices, index);
                  plan.pack(plan, weight, target(index), first, last);
                });
    for (int64_t index = 0; plan.finish_packing != nullptr && index < count; ++index) {
      plan.finish_packing(plan, target(index));
    }
  });

  const Operand batch = as_batch(products.b, products.is_conv);
  packed.shape = batch.shape;
  packed.strides = Strides::filled(batch.rank(), 0);
  int64_t stride = plan.packed_size;
  for (int axis = batch.rank() - 3; axis >= 0; --axis) {
    if (batch.strides[axis] == 0) continue;
    packed.strides[axis] = stride;
    stride *= batch.shape[axis];
  }
  return packed;
}

}  // namespace

IntegerProductOperator::IntegerProductOperator(const NodeSpec& spec, const ProductSignature& signature)
    : signature_(signature), epilogue_(read_epilogue(spec.attributes, signature.form)) {
  if (!spec.has_input(signature.b.zero_point)) {
    weight_zero_point_ = 0;
  } else if (const Tensor* given = spec.constant(signature.b.zero_point); given != nullptr && given->size() > 0) {
    const std::byte* bytes = given->bytes();
    if (std::count(bytes, bytes + given->size(), *bytes) == given->size())
      weight_zero_point_ = static_cast<std::uint8_t>(*bytes);
  }
}

void IntegerProductOperator::infer_types(InferContext& node) const {
  const auto& [a, b, y, bias, form] = signature_;
  node.require_dtype(b.values, kByteTypes);
  require_coding_types(node, a, node.dtype(a.values));
  require_coding_types(node, b, node.dtype(b.values));
  if (form == Form::Standard && is_present(node, bias)) node.require_dtype(bias, {DType::Int32});
  if (result(node) != IntegerResult::Bytes) {
    const bool gives_sums = result(node) == IntegerResult::Sums && epilogue_.activation.op != kernels::UnaryOp::Requant;
    return node.set_dtype(0, gives_sums ? DType::Int32 : DType::Float32);
  }
  node.require_dtype(y.scale, ir::kFloats);
  node.require_dtype(y.zero_point, kByteTypes);
  node.set_dtype(0, node.dtype(node.has_input(y.zero_point) ? y.zero_point : a.values));
}

IntegerResult IntegerProductOperator::result(const TypeContext& node) const {
  if (is_present(node, signature_.y.scale)) return IntegerResult::Bytes;
  const bool has_scale = is_present(node, signature_.a.scale) || is_present(node, signature_.b.scale);
  return has_scale ? IntegerResult::Floats : IntegerResult::Sums;
}

void IntegerProductOperator::arrange_constants(LayoutContext& node) const {
  node.read_packed(signature_.b.values);
  for (const QuantizedInput& tensor : {signature_.a, signature_.b, signature_.y}) arrange_coding(node, tensor);
}

void IntegerProductOperator::emit_products(PrepareContext& node, IntegerProducts products) const {
  products.params.conv.epilogue = epilogue_;
  products.params.result = result(node);
  products.params.weight_flip = flip_of(products.b.dtype) ^ kernels::kByteSign;
  products.params.weights_are_centred = weight_zero_point_ == products.params.weight_flip;
  const Operand a = as_batch(products.a, products.is_conv);
  const Operand y = as_batch(products.y, products.is_conv);
  const int64_t count = matrix_count(y);
  const auto threads_each = static_cast<int>((node.thread_count() + count - 1) / count);

  const kernels::IntegerKernels& table = integer_kernels_for(node);
  const IntegerProductPlan plan = table.plan_product(products.params, table.multiplier, threads_each);
  const Operand weights = pack_integer_weights(node, plan, table.name, products);
  const Operand scratch = node.temporary(DType::UInt8, {node.thread_count(), plan.scratch_size});
  const double flops = conv_flops(plan.params.conv) * static_cast<double>(count);
  const double cycles = (flops / 64) + static_cast<double>(products.y.size());
  node.emit(
      {ir::text(products.is_conv ? "conv" : "matmul", "_int8_", plan.name, "_", table.name), flops},
      [=, terms = ColumnTerms(node, signature_, products)](RunContext& run) mutable {
        const kernels::IntegerProductData shared = terms.data(run);
        const auto scratch_of = [&](int thread) { return byte_data(run, scratch) + (thread * plan.scratch_size); };
        const auto start_afresh = [&](int thread) { std::fill_n(scratch_of(thread), kernels::kScratchTag, 0); };
        for (int thread = 0; thread < scratch.shape[0]; ++thread) start_afresh(thread);
        share_tasks(run.threads(), count, plan.tasks, cycles,
                    [&](int64_t index, int64_t first, int64_t last, int thread) {
                      kernels::IntegerProductData data = shared;
                      data.x = byte_data(run, a) + matrix_offset(a, index);
                      data.weight = byte_data(run, weights) + matrix_offset(weights, index);
                      data.y = run.bytes(y) + (matrix_offset(y, index) * static_cast<int64_t>(dtype_size(y.dtype)));
                      if (count > 1) start_afresh(thread);
                      plan.run(plan, data, scratch_of(thread), first, last);
                    });
      });
}

}  // namespace minirt::runtime
