// Convolutions and matrix products of 8-bit tensors.
#include <algorithm>
#include <optional>
#include <span>

#include "backends/integer/host_integer_backend.h"
#include "backends/products.h"

namespace minirt::runtime {
namespace {

using kernels::IntegerProductPlan;

/// What the kernels need for each output channel, worked out from the scales, zero points and bias. It lasts through
/// all binds, and is worked out again only as far as those are not constant.
class ColumnTerms {
 public:
  void bind(const IntegerProductProblem& problem, KeptObjects& kept) {
    const int64_t count = problem.params.conv.output_channels;
    const int64_t length = count + kernels::kColumnSlack;
    const std::span<std::int32_t> integers = kept.table<std::int32_t>(2 * length);
    const std::span<float> reals = kept.table<float>(2 * length);
    if (count != count_ || integers.data() != zero_points_ || reals.data() != scales_) {
      std::ranges::fill(integers, 0);
      std::ranges::fill(reals, 0);
      has_zero_points_.reset();
      has_bias_ = is_current_ = false;
    }
    count_ = count;
    zero_points_ = integers.data();
    bias_ = zero_points_ + length;
    scales_ = reals.data();
    addends_ = scales_ + length;
    given_.emplace(Given{Coding(problem.a), Coding(problem.b), Coding(problem.y), problem.bias,
                         problem.bias.size() == 1 ? 0 : 1, !problem.bias || problem.bias.constant, problem.alpha,
                         problem.params.conv.epilogue.activation});
  }

  /// All but the addresses of the factors and the output.
  kernels::IntegerProductData data(const RunContext& run) {
    if (!is_current_) update(run);
    return {.x_coding = given_->a.bytes(run),
            .weight_zero_point = *has_zero_points_ ? zero_points_ : nullptr,
            .bias = bias_,
            .scale = scales_,
            .addend = addends_,
            .target = given_->y.target(run, given_->clamp)};
  }

 private:
  struct Given {
    Coding a;
    Coding b;
    Coding y;
    Address bias;
    int64_t bias_step;
    bool is_bias_constant;
    float alpha;
    kernels::Unary clamp;
  };

  void update_zero_points(const RunContext& run) {
    bool has_any = false;
    for (int64_t column = 0; column < count_; ++column) {
      // The kernels take weights as signed.
      zero_points_[column] = given_->b.bytes(run, column).zero_point - kernels::kByteSign;
      has_any = has_any || zero_points_[column] != 0;
    }
    has_zero_points_ = has_any;
  }

  void update(const RunContext& run) {
    const auto& [a, b, y, bias, bias_step, is_bias_constant, alpha, clamp] = *given_;
    if (!has_zero_points_ || !b.has_constant_zero_point()) update_zero_points(run);
    const float a_scale = alpha * a.scale(run);
    const float y_scale = y.scale(run);
    b.write_scales(run, a_scale, y_scale, {scales_, scales_ + count_});
    const bool has_current_bias = has_bias_ && is_bias_constant && y.has_constant_scale();
    is_current_ = a.has_constant_scale() && b.is_constant() && y.has_constant_scale() && is_bias_constant;
    if (has_current_bias) return;
    has_bias_ = true;
    if (bias.dtype == DType::Int32) {
      const auto* given = run.data<std::int32_t>(bias);
      for (int64_t column = 0; column < count_; ++column) bias_[column] = given[column * bias_step];
    } else if (const float* given = run.data<float>(bias)) {
      for (int64_t column = 0; column < count_; ++column) addends_[column] = given[column * bias_step] / y_scale;
    }
  }

  std::optional<Given> given_;
  int64_t count_ = 0;
  std::int32_t* zero_points_ = nullptr;
  std::int32_t* bias_ = nullptr;
  float* scales_ = nullptr;
  float* addends_ = nullptr;
  /// Absent until they have been read.
  std::optional<bool> has_zero_points_;
  bool has_bias_ = false;
  bool is_current_ = false;
};

/// An operand as a batch of matrices. That of a convolution is a single one, of no particular shape.
Operand as_batch(Operand operand, bool is_conv) {
  if (is_conv) operand.shape = operand.strides = {1, 1};
  return operand;
}

/// The packed weights, with the batch axes of `products.b`.
Operand pack_integer_weights(PrepareContext& node, const IntegerProductPlan& plan, std::string_view kernels,
                             const IntegerProductProblem& products) {
  const Operand source = products.is_conv ? products.b.values : distinct_matrices(products.b.values);
  const Operand matrices = as_batch(source, products.is_conv);
  const int64_t count = matrix_count(matrices);
  const Packing packing{.format = short_text("integer/", plan.name, "/", kernels, "/", plan.params.conv.groups,
                                             products.is_conv ? "" : "/matrices"),
                        .dtype = DType::UInt8,
                        .size = ir::checked_multiply(count, plan.packed_size),
                        .serves_every_shape = !plan.packing_depends_on_shape};
  Operand packed = node.pack(source, packing, [=](const std::byte* from, std::byte* to, ThreadPool& threads) {
    const auto target = [&](int64_t index) { return reinterpret_cast<std::uint8_t*>(to) + (index * plan.packed_size); };
    for_each_task(threads, count, plan.pack_tasks,
                  static_cast<double>(plan.packed_size) / static_cast<double>(plan.pack_tasks),
                  [&](int64_t index, int64_t first, int64_t last, int /*thread*/) {
                    const auto* weight = reinterpret_cast<const std::uint8_t*>(from) + matrix_offset(matrices, index);
                    plan.pack(plan, weight, target(index), first, last);
                  });
    for (int64_t index = 0; plan.finish_packing != nullptr && index < count; ++index) {
      plan.finish_packing(plan, target(index));
    }
  });

  const Operand batch = as_batch(products.b.values, products.is_conv);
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

void HostIntegerBackend::product(PrepareContext& plan, const IntegerProductProblem& problem) const {
  const Operand a = as_batch(problem.a.values, problem.is_conv);
  const Operand y = as_batch(problem.y.values, problem.is_conv);
  const int64_t count = matrix_count(y);
  const auto threads_each = static_cast<int>((plan.thread_count() + count - 1) / count);

  const IntegerProductPlan product = table_->plan_product(problem.params, table_->multiplier, threads_each);
  const Operand weights = pack_integer_weights(plan, product, name(), problem);
  const Address scratch = plan.temporary(DType::UInt8, {plan.thread_count(), product.scratch_size});
  const double flops = conv_flops(product.params.conv) * static_cast<double>(count);
  const double cycles = (flops / 64) + static_cast<double>(problem.y.values.size());
  auto& terms = plan.kept().reuse<ColumnTerms>();
  terms.bind(problem, plan.kept());
  plan.emit({short_text(problem.is_conv ? "conv" : "matmul", "_int8_", product.name, "_", name()), flops},
            [=, &terms](RunContext& run) {
              const kernels::IntegerProductData shared = terms.data(run);
              const auto scratch_of = [&](int thread) {
                return byte_data(run, scratch) + (thread * product.scratch_size);
              };
              const auto start_afresh = [&](int thread) { std::fill_n(scratch_of(thread), kernels::kScratchTag, 0); };
              for (int thread = 0; thread < run.threads().size(); ++thread) start_afresh(thread);
              for_each_task(run.threads(), count, product.tasks, cycles / static_cast<double>(count * product.tasks),
                            [&](int64_t index, int64_t first, int64_t last, int thread) {
                              kernels::IntegerProductData data = shared;
                              data.x = byte_data(run, a) + matrix_offset(a, index);
                              data.weight = byte_data(run, weights) + matrix_offset(weights, index);
                              data.y = run.bytes(y) + (matrix_offset(y, index) * ir::element_size(y.dtype));
                              if (count > 1) start_afresh(thread);
                              product.run(product, data, scratch_of(thread), first, last);
                            });
            });
}

}  // namespace minirt::runtime
