// LinearAttention and CausalConvWithState: layers that carry a state of fixed size from one call to the next.
#include <algorithm>
#include <cmath>

#include "ops/math/unary.h"
#include "ops/nn/heads.h"
#include "ops/operator.h"
#include "reference/linear_attention.h"

namespace minirt::runtime {
namespace {

class LinearAttention final : public Operator {
  enum Input : std::uint8_t { kQuery, kKey, kValue, kPastState, kDecay, kRate };
  enum Output : std::uint8_t { kY, kState, kEveryState };

 public:
  explicit LinearAttention(const NodeSpec& spec)
      : query_heads_(spec.attributes, "q_num_heads"),
        key_heads_(spec.attributes, "kv_num_heads"),
        value_heads_(key_heads_),
        scale_(spec.attributes.get_float("scale", 0)) {
    if (spec.opset >= 29 && spec.attributes.get_int("v_num_heads", 0) != 0) {
      value_heads_ = {spec.attributes, "v_num_heads"};
      require(spec.attributes.get_int("q_num_heads") == spec.attributes.get_int("kv_num_heads"),
              "with v_num_heads, q_num_heads must equal kv_num_heads");
    }
    const int rule =
        spec.attributes.get_choice("update_rule", {"linear", "gated", "delta", "gated_delta"}, "gated_delta");
    const bool is_gated = rule % 2 == 1;
    const bool is_delta = rule >= 2;
    require(spec.has_input(kDecay) == is_gated, "this update_rule ", is_gated ? "needs the" : "takes no",
            " input decay");
    require(spec.has_input(kRate) == is_delta, "this update_rule ", is_delta ? "needs the" : "takes no", " input beta");
  }

  void infer_types(InferContext& node) const override {
    node.set_dtype(kY, node.dtype(kQuery));
    for (const int output : {kState, kEveryState})
      node.set_dtype(output, node.dtype(node.has_input(kPastState) ? kPastState : kQuery));
  }

  void infer_shapes(InferContext& node) const override {
    node.require_same_dtype({kQuery, kKey, kValue, kDecay, kRate});
    node.require_dtype(kPastState, ir::kFloats);
    node.require_rank(kQuery, 3);
    const Shape query = query_heads_.unpacked_shape(node, kQuery);
    for (const int input : {kKey, kValue, kDecay, kRate}) node.require_shape(input, {query[0], query[2], kUnknown});
    const Shape value = value_heads_.unpacked_shape(node, kValue);
    const int64_t heads = value[1];
    const int64_t key_heads = key_heads_.unpacked_shape(node, kKey)[1];
    require_head_groups(query[1], key_heads);
    require(heads % key_heads == 0, heads, " value heads cannot share ", key_heads, " key heads");
    node.require_shape(kKey, {query[0], query[2], ir::multiply_dims(key_heads, query[3])});
    require_width(node, kDecay, heads, ir::multiply_dims(heads, query[3]));
    require_width(node, kRate, heads, 1);

    const Shape state{query[0], heads, query[3], value[3]};
    node.require_shape(kPastState, state);
    node.set_shape(kY, repacked_shape(node, {query[0], std::max(query[1], heads), query[2], value[3]}));
    node.set_shape(kState, state);
    node.set_shape(kEveryState, {query[0], query[2], heads, query[3], value[3]});
  }

  void arrange(LayoutContext& node) const override {
    for (int input = 0; input < node.input_count(); ++input) {
      if (node.has_input(input)) node.read_as(input, DType::Float32);
    }
    for (const int output : {kY, kState, kEveryState}) {
      if (node.has_output(output)) node.write_as(output, DType::Float32);
    }
  }

  void prepare(PrepareContext& node) const override {
    const Shape query = query_heads_.unpacked_shape(node, kQuery);
    const Shape value = value_heads_.unpacked_shape(node, kValue);
    const int64_t key_heads = key_heads_.unpacked_shape(node, kKey)[1];
    const kernels::reference::LinearAttentionParams params{
        .times = query[2],
        .heads = value[1],
        .queries_per_head = query[1] / key_heads,
        .heads_per_key = value[1] / key_heads,
        .key_size = query[3],
        .value_size = value[3],
        .decay_width = node.has_input(kDecay) ? node.shape(kDecay)[2] : 0,
        .rate_width = node.has_input(kRate) ? node.shape(kRate)[2] : 0,
        .scale = scale_ != 0 ? scale_ : 1 / std::sqrt(static_cast<float>(query[3]))};
    const auto output = [&](int index, const Shape& shape) {
      return node.has_output(index) ? node.output(index) : node.temporary(DType::Float32, shape);
    };
    const Operand y = output(kY, {query[0], query[2], value[1] * params.queries_per_head, value[3]});
    const Operand state = output(kState, {query[0], value[1], query[3], value[3]});
    const Operand scratch = node.temporary(DType::Float32, {node.thread_count(), value[3]});
    const int64_t all_heads = query[0] * value[1];
    const double flops = 2.0 * static_cast<double>(query[2] * query[3] * value[3] * (params.queries_per_head + 2));

    node.emit({"linear_attention", flops * static_cast<double>(all_heads), Denormals::Flush},
              [=, q = node.input(kQuery), k = node.input(kKey), v = node.input(kValue), past = node.input(kPastState),
               decay = node.input(kDecay), rate = node.input(kRate),
               every_state = node.output(kEveryState)](RunContext& run) {
                const kernels::reference::LinearAttentionData data{
                    run.data<float>(q),    run.data<float>(k),     run.data<float>(v),
                    run.data<float>(past), run.data<float>(decay), run.data<float>(rate),
                    run.data<float>(y),    run.data<float>(state), run.data<float>(every_state)};
                run.threads().parallel_for(all_heads, flops, [&](int64_t first, int64_t last, int thread) {
                  float* own = run.data<float>(scratch) + (thread * params.value_size);
                  kernels::reference::linear_attention(params, data, own, first, last);
                });
              });
  }

 private:
  static void require_width(const TypeContext& node, int input, int64_t one, int64_t other) {
    if (!node.has_input(input)) return;
    const int64_t width = node.shape(input)[2];
    require(ir::may_equal(width, one) || ir::may_equal(width, other), "input ", node.input_name(input), " ",
            node.shape(input), " must have ", one, " or ", other, " values for each token");
  }

  HeadCount query_heads_;
  HeadCount key_heads_;
  HeadCount value_heads_;
  float scale_;
};

class CausalConvWithState final : public Operator {
  enum Input : std::uint8_t { kX, kWeight, kBias, kPastState };

 public:
  explicit CausalConvWithState(const NodeSpec& spec)
      : applies_silu_(spec.attributes.get_choice("activation", {"none", "silu", "swish"}, "none") != 0),
        dilation_(spec.opset >= 29 ? spec.attributes.get_int("dilation", 1) : 1) {
    require(dilation_ > 0, "dilation must be positive, but is ", dilation_);
  }

  void infer_shapes(InferContext& node) const override {
    node.require_same_dtype({kX, kWeight, kBias, kPastState});
    node.require_rank(kX, 3);
    node.require_shape(kWeight, {node.shape(kX)[1], 1, kUnknown});
    require(node.shape(kWeight)[2] != 0, "the weight ", node.shape(kWeight), " has no taps");
    node.require_shape(kBias, {node.shape(kX)[1]});
    node.require_shape(kPastState, state_shape(node));
    node.set_shape(0, node.shape(kX));
    node.set_shape(1, state_shape(node));
  }

  bool expand(Expansion& node) const override {
    const Term x = node.input(kX);
    const Shape state = state_shape(node);
    const Term past = node.has_input(kPastState) ? node.input(kPastState)
                                                 : node.apply("Expand", {node.scalar(0, x), node.ints(state)});
    const Term history = node.apply("Concat", {past, x}, {{"axis", 2}});
    const int64_t length = node.shape(kX)[2];

    const auto convolved = [&] {
      const kernels::UnaryOp activation = applies_silu_ ? kernels::UnaryOp::Swish : kernels::UnaryOp::Identity;
      return node.apply("ConvFused", {history, node.input(kWeight), node.input(kBias)},
                        {{"group", state[1]},
                         {"dilations", Dims{state[2] > 0 ? dilation_ : 1}},
                         {"activation_op", static_cast<int>(activation)},
                         {"activation_alpha", 1.0F}});
    };
    node.set_output(0, node.shape(kX).contains(0) ? x : convolved());
    if (node.has_output(1)) node.set_output(1, node.slice(history, 2, length, length + state[2]));
    return true;
  }

 private:
  Shape state_shape(const TypeContext& node) const {
    const int64_t taps = node.shape(kWeight)[2];
    return {node.shape(kX)[0], node.shape(kX)[1],
            taps == kUnknown ? kUnknown : ir::checked_multiply(taps - 1, dilation_)};
  }

  bool applies_silu_;
  int64_t dilation_;
};

constexpr OperatorEntry kStreamingOps[] = {
    {"LinearAttention", {27, 28}, {3, 6}, {1, 2}, ir::kFloats, Kernels::Plain, make<LinearAttention>},
    {"LinearAttention", {29}, {3, 6}, {1, 3}, ir::kFloats, Kernels::Plain, make<LinearAttention>},
    {"CausalConvWithState", {27}, {2, 4}, {1, 2}, ir::kFloats, Kernels::Backend, make<CausalConvWithState>},
};

}  // namespace

OperatorTable streaming_ops() { return kStreamingOps; }

}  // namespace minirt::runtime
