// Every pass, by the file that defines it. The table in catalog.cpp gives their names and order.
#pragma once

#include <cstdint>

#include "passes/rewriter.h"

namespace minirt::passes {

// folding.cpp
bool extract_constant_to_initializer(Rewriter& graph, Node& constant);
bool fold_constants(Rewriter& graph, Node& node);
/// For a runtime to apply once it has taken the weights that it can use as they are.
bool fold_dequantization(Rewriter& graph, Node& dequantize);
bool eliminate_if_with_const_cond(Rewriter& graph, Node& choice);

// shapes.cpp
bool eliminate_shape_op(Rewriter& graph, Node& node);
bool fold_known_dimensions(Rewriter& graph, Node& node);
bool fuse_concat_into_reshape(Rewriter& graph, Node& reshape);

// cleanup.cpp
void eliminate_deadend(Rewriter& rewriter, Graph& graph);
void eliminate_unused_initializer(Rewriter& rewriter, Graph& graph);
void eliminate_duplicate_initializer(Rewriter& rewriter, Graph& graph);
void eliminate_common_subexpression(Rewriter& rewriter, Graph& graph);

// elementwise.cpp
bool eliminate_identity(Rewriter& graph, Node& identity);
bool eliminate_nop_dropout(Rewriter& graph, Node& dropout);
bool eliminate_nop_cast(Rewriter& graph, Node& cast);
bool replace_castlike_with_cast(Rewriter& graph, Node& cast);
bool fuse_consecutive_casts(Rewriter& graph, Node& cast);
bool eliminate_unit_operand(Rewriter& graph, Node& node);
bool eliminate_repeated_function(Rewriter& graph, Node& node);
bool fuse_consecutive_log_softmax(Rewriter& graph, Node& log);
bool fuse_min_max_into_clip(Rewriter& graph, Node& outer);
bool rewrite_where(Rewriter& graph, Node& where);
bool eliminate_nop_monotone_argmax(Rewriter& graph, Node& argmax);
bool adjust_add(Rewriter& graph, Node& add);

// reshapes.cpp
bool eliminate_nop_reshape(Rewriter& graph, Node& reshape);
bool eliminate_nop_flatten(Rewriter& graph, Node& flatten);
bool eliminate_nop_expand(Rewriter& graph, Node& expand);
bool eliminate_nop_transpose(Rewriter& graph, Node& transpose);
bool eliminate_repeated_reshape(Rewriter& graph, Node& reshape);
bool fuse_consecutive_reshapes(Rewriter& graph, Node& node);
bool fuse_consecutive_transposes(Rewriter& graph, Node& second);

// squeezes.cpp
bool fuse_consecutive_squeezes(Rewriter& graph, Node& second);
bool fuse_consecutive_unsqueezes(Rewriter& graph, Node& second);
bool fuse_consecutive_squeeze_unsqueeze(Rewriter& graph, Node& second);
bool fuse_consecutive_reduce_unsqueeze(Rewriter& graph, Node& unsqueeze);

// concats.cpp
bool eliminate_nop_concat(Rewriter& graph, Node& concat);
bool eliminate_nop_split(Rewriter& graph, Node& split);
bool eliminate_empty_concat_inputs(Rewriter& graph, Node& concat);
void fuse_consecutive_concats(Rewriter& rewriter, Graph& graph);

// slices.cpp
bool eliminate_nop_slice(Rewriter& graph, Node& slice);
bool fuse_consecutive_slices(Rewriter& graph, Node& second);
bool adjust_slice_and_matmul(Rewriter& graph, Node& product);

// pads.cpp
bool eliminate_nop_pad(Rewriter& graph, Node& pad);
bool fuse_pad_into_conv(Rewriter& graph, Node& conv);
bool fuse_pad_into_pool(Rewriter& graph, Node& pool);

// convolutions.cpp
bool fuse_bn_into_conv(Rewriter& graph, Node& norm);
bool fuse_add_bias_into_conv(Rewriter& graph, Node& add);
bool fuse_mul_into_conv(Rewriter& graph, Node& mul);

// products.cpp
bool fuse_matmul_add_bias_into_gemm(Rewriter& graph, Node& add);
bool fuse_transpose_into_gemm(Rewriter& graph, Node& gemm);
bool replace_einsum_with_matmul(Rewriter& graph, Node& einsum);

// qkv.cpp
void fuse_qkv(Rewriter& rewriter, Graph& graph);

// recurrences.cpp
bool eliminate_zero_initial_state(Rewriter& graph, Node& cell);

// interface.cpp. These run once, after the rules, and return how much they changed.
std::int64_t split_init(ir::Model& model, const ir::Semantics& semantics);
std::int64_t split_predict(ir::Model& model, const ir::Semantics& semantics);
std::int64_t rewrite_input_dtype(ir::Model& model, const ir::Semantics& semantics);
std::int64_t rename_input_output(ir::Model& model, const ir::Semantics& semantics);
std::int64_t set_unique_name_for_nodes(ir::Model& model, const ir::Semantics& semantics);
std::int64_t lift_lexical_references(ir::Model& model, const ir::Semantics& semantics);

}  // namespace minirt::passes
