// The rules that keep the tensors of a quantized model in 8 bits, and what they share.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compile/lowering/rules.h"

namespace minirt::runtime::lowering {

// quantized_constants.cpp
bool fold_bytes(Rewriter& graph, Node& node);
bool dequantize_constant(Rewriter& graph, Node& dequantize);

// block_weights.cpp
bool multiply_by_blocks(Rewriter& graph, Node& node);
bool multiply_by_byte_columns(Rewriter& graph, Node& node);
bool pack_gathered_table(Rewriter& graph, Node& gather);

// quantized_halves.cpp
bool widen_quantized_region(Rewriter& graph, Node& quantize);

// quantized_moves.cpp
bool delay_dequantization(Rewriter& graph, Node& node);
bool quantize_before_concat(Rewriter& graph, Node& quantize);
bool sample_bytes(Rewriter& graph, Node& node);

// quantized_products.cpp
bool multiply_integers(Rewriter& graph, Node& node);
bool scale_integer_product(Rewriter& graph, Node& mul);
bool extend_integer_product(Rewriter& graph, Node& node);

// quantized_results.cpp
bool fuse_quantization(Rewriter& graph, Node& quantize);
bool tabulate(Rewriter& graph, Node& quantize);

// quantized_tails.cpp
bool split_product_scale(Rewriter& graph, Node& product);
bool extend_product_tail(Rewriter& graph, Node& node);

/// An 8-bit tensor, and what says which float32 numbers it stands for.
struct Quantized {
  Value* values = nullptr;
  /// Constant, positive and finite.
  Value* scale = nullptr;
  /// Constant, or null.
  Value* zero_point = nullptr;
  /// Along which the scales run. Absent if there is a single one.
  std::optional<int> axis;
};

/// What `value` is the DequantizeLinear of.
std::optional<Quantized> dequantized_from(const Rewriter& graph, const Value* value);
/// The same, with a single scale.
std::optional<Quantized> uniformly_dequantized_from(const Rewriter& graph, const Value* value);
/// What a QuantizeLinear with a single scale gives.
std::optional<Quantized> result_of_quantize(const Rewriter& graph, const Node& node);

/// The zero point, as a constant that is made if need be, since its type tells an operator that of its results.
Value* explicit_zero_point(Rewriter& graph, const Quantized& tensor);

/// Whether equal bytes stand for equal numbers. Both have a single scale.
bool have_same_coding(const Quantized& a, const Quantized& b);

/// Turns `node` into a private operator, which profiles show as `operation` under the name of `origin`.
void replace_by_private(Rewriter& graph, Node& node, const Node& origin, std::string_view op_type,
                        std::vector<Value*> inputs, Attributes attributes, const std::string& operation);

/// Whether the node is one of the private integer products.
bool is_integer_product(const Node* node);

/// Whether `value` is float32, and has one element for each column of `product` when it is broadcast to that.
bool runs_along_columns(const Value* value, const Node& product);

/// The window attributes, and nothing that a file may have put under the names that a fused operator reads.
Attributes window_attributes(const Node& node);

}  // namespace minirt::runtime::lowering
