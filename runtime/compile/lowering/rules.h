// The rules of lowering, and what they share.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/ir_names.h"
#include "params/elementwise.h"
#include "passes/queries.h"
#include "passes/rewriter.h"

namespace minirt::runtime::lowering {

using ir::Node;
using ir::Value;
using passes::Rewriter;
using passes::shape_of;

/// Of ReduceMean.
inline constexpr passes::ListOperand kMeanAxes{"axes", 18};

bool recognize_gated_activation(Rewriter& graph, Node& node);
bool recognize_hard_sigmoid(Rewriter& graph, Node& node);
bool recognize_layer_norm(Rewriter& graph, Node& node);
bool recognize_rms_norm(Rewriter& graph, Node& node);
bool fuse_layer_norm_bias(Rewriter& graph, Node& add);
bool recognize_rotation(Rewriter& graph, Node& node);

bool allow_winograd(Rewriter& graph, Node& conv);
bool separate_scale(Rewriter& graph, Node& gemm);
bool fuse_scale(Rewriter& graph, Node& node);
bool fuse_addend(Rewriter& graph, Node& add);
bool fuse_activation(Rewriter& graph, Node& node);
bool fuse_attention(Rewriter& graph, Node& node);
bool fuse_repeated_heads(Rewriter& graph, Node& attention);

bool fuse_edge_layer(Rewriter& graph, Node& node);

bool fuse_channel_gate(Rewriter& graph, Node& node);
bool fuse_channel_shuffle(Rewriter& graph, Node& node);
bool fuse_squeeze_excite(Rewriter& graph, Node& node);
bool fuse_norm_addend(Rewriter& graph, Node& norm);
bool fuse_norm_epilogue(Rewriter& graph, Node& node);
bool fuse_norm_activation(Rewriter& graph, Node& node);
bool chain_convolutions(Rewriter& graph, Node& node);
bool spell_out_batch_norm(Rewriter& graph, Node& norm);
bool fuse_elementwise(Rewriter& graph, Node& node);
/// Launches are what costs there, so it takes steps of any type and size, and results that are read twice.
bool fuse_elementwise_for_device(Rewriter& graph, Node& node);

/// Whether the value is known to be computed in float32 on the CPU.
bool is_float(const Value* value);

/// Whether `node` is the built-in standard operator `op_type`, without the broadcasting of opset 6.
bool is_built_in(const Rewriter& graph, const Node* node, std::string_view op_type);

/// Whether a custom operator takes the node.
bool is_overridden(const Rewriter& graph, const Node& node);

bool is_private(const Node& node, std::string_view op_type);

/// The node's operator as profiles show it, with what has been fused into it: "Conv+Relu".
std::string operation_of(const Node& node);

/// Whether `axis` is certainly the last one of `value`.
inline bool is_last_axis(int64_t axis, const Value* value) {
  return passes::is_same_axis(axis, -1, passes::rank_of(value));
}
/// The constant `value`, if it is one number that broadcasts to `other` without raising its rank.
std::optional<double> scalar_for(const Value* value, const Value* other);

/// What a node computes of its first input, if that is all that it does. `node` may be null.
std::optional<kernels::Unary> unary_of(const Rewriter& graph, const Node* node);

/// The same, whatever the types are.
std::optional<kernels::Unary> function_of(const Rewriter& graph, const Node& node);

/// scale * base + shift.
struct Affine {
  Value* base = nullptr;
  double scale = 1;
  double shift = 0;
};

/// What `node` computes, looking through it and the unshared nodes before it that only add and multiply numbers.
Affine affine_of(const Rewriter& graph, const Node& node);
/// The same for a value, which may be its own base.
Affine affine_of(const Rewriter& graph, Value* value);

/// Equal but for the rounding of a constant that an exporter wrote in float32.
bool is_near(double a, double b);

}  // namespace minirt::runtime::lowering
