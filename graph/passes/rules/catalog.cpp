#include "passes/catalog.h"

#include "passes/pruning.h"
#include "passes/rules/rules.h"

namespace minirt::passes {
namespace {

using enum When;

// clang-format off
constexpr Pass kPasses[] = {
    {.info = {"eliminate_identity", "Removes Identity, except where a graph output needs it for its name", Always},
     .on_nodes = {{"Identity", eliminate_identity}}},
    {.info = {"extract_constant_to_initializer", "Turns Constant nodes into initializers", Always},
     .on_nodes = {{"Constant", extract_constant_to_initializer}}},
    {.info = {"fold_constants", "Computes nodes whose inputs are all constant, unless the result is too large", Always},
     .on_nodes = {{"", fold_constants}}},
    {.info = {"eliminate_if_with_const_cond",
              "Replaces an If whose condition is constant by the branch that it takes", Always},
     .on_nodes = {{"If", eliminate_if_with_const_cond}}},
    {.info = {"eliminate_shape_op", "Folds Shape and Size where the dimensions are known", Always},
     .on_nodes = {{"Shape Size", eliminate_shape_op}}},
    {.info = {"eliminate_shape_gather",
              "Folds a Gather of known dimensions from a shape, though others are dynamic", Always},
     .on_nodes = {{"Gather", fold_known_dimensions}}},
    {.info = {"eliminate_slice_after_shape",
              "Folds a Slice of known dimensions from a shape, though others are dynamic", Always},
     .on_nodes = {{"Slice", fold_known_dimensions}}},
    {.info = {"fuse_concat_into_reshape",
              "Makes the computed target of a Reshape a constant, with 0 or -1 for what is dynamic", Always},
     .on_nodes = {{"Reshape", fuse_concat_into_reshape}}, .needs = "Concat Shape Size"},
    {.info = {"eliminate_nop_dropout", "Removes Dropout outside training, if its mask is unused", Always},
     .on_nodes = {{"Dropout", eliminate_nop_dropout}}},
    {.info = {"replace_castlike_with_cast", "Turns CastLike into Cast where the type is known", Always},
     .on_nodes = {{"CastLike", replace_castlike_with_cast}}},
    {.info = {"eliminate_nop_cast", "Removes a Cast to the type that its input has", Always},
     .on_nodes = {{"Cast", eliminate_nop_cast}}},
    {.info = {"eliminate_nop_pad", "Removes a Pad that adds nothing", Always},
     .on_nodes = {{"Pad", eliminate_nop_pad}}},
    {.info = {"eliminate_nop_concat", "Removes a Concat of one input", Always},
     .on_nodes = {{"Concat", eliminate_nop_concat}}},
    {.info = {"eliminate_nop_split", "Removes a Split into one output", Always},
     .on_nodes = {{"Split", eliminate_nop_split}}},
    {.info = {"eliminate_nop_slice", "Removes a Slice that takes everything", Always},
     .on_nodes = {{"Slice", eliminate_nop_slice}}},
    {.info = {"eliminate_nop_expand", "Removes an Expand that grows nothing", Always},
     .on_nodes = {{"Expand", eliminate_nop_expand}}},
    {.info = {"eliminate_nop_transpose", "Removes a Transpose that keeps the order", Always},
     .on_nodes = {{"Transpose", eliminate_nop_transpose}}},
    {.info = {"eliminate_nop_reshape", "Removes a Reshape to the same shape", Always},
     .on_nodes = {{"Reshape", eliminate_nop_reshape}}},
    {.info = {"eliminate_nop_flatten", "Removes a Flatten that leaves a matrix as it is", Always},
     .on_nodes = {{"Flatten", eliminate_nop_flatten}}},
    {.info = {"eliminate_nop_with_unit",
              "Removes x*1, x+0, x-0, x/1, x^1, x and true, x or false, and empty inputs of Concat", Always},
     .on_nodes = {{"Mul Add Sub Div Pow And Or", eliminate_unit_operand},
                  {"Concat", eliminate_empty_concat_inputs}}},
    {.info = {"eliminate_zero_initial_state", "Omits an initial state of zeros from LSTM, GRU and RNN", Always},
     .on_nodes = {{"LSTM GRU RNN", eliminate_zero_initial_state}}},
    {.info = {"eliminate_consecutive_idempotent_ops",
              "Keeps one of two Relu, Abs, Sign, Ceil, Floor, Round or Reshape in a row", Always},
     .on_nodes = {{"Relu Abs Sign Ceil Floor Round", eliminate_repeated_function},
                  {"Reshape", eliminate_repeated_reshape}}},
    {.info = {"fuse_consecutive_casts", "Skips a Cast that only widens the input of another", Always},
     .on_nodes = {{"Cast", fuse_consecutive_casts}}},
    {.info = {"fuse_consecutive_slices", "Joins two Slices", Always},
     .on_nodes = {{"Slice", fuse_consecutive_slices}}},
    {.info = {"fuse_consecutive_transposes", "Joins two Transposes, or cancels them", Always},
     .on_nodes = {{"Transpose", fuse_consecutive_transposes}}},
    {.info = {"fuse_consecutive_squeeze_unsqueeze", "Cancels a Squeeze and an Unsqueeze of the same axes", Always},
     .on_nodes = {{"Squeeze Unsqueeze", fuse_consecutive_squeeze_unsqueeze}}},
    {.info = {"fuse_consecutive_squeezes", "Joins two Squeezes", Always},
     .on_nodes = {{"Squeeze", fuse_consecutive_squeezes}}},
    {.info = {"fuse_consecutive_unsqueezes", "Joins two Unsqueezes", Always},
     .on_nodes = {{"Unsqueeze", fuse_consecutive_unsqueezes}}},
    {.info = {"fuse_consecutive_reduce_unsqueeze",
              "Turns an Unsqueeze of the axes just reduced into keepdims=1", Always},
     .on_nodes = {{"Unsqueeze", fuse_consecutive_reduce_unsqueeze}}},
    {.info = {"fuse_consecutive_reshapes",
              "Turns any two of Reshape, Flatten, Squeeze and Unsqueeze into one Reshape", Always},
     .on_nodes = {{"Reshape Flatten Squeeze Unsqueeze", fuse_consecutive_reshapes}}},
    {.info = {"fuse_consecutive_log_softmax", "Turns Log of Softmax into LogSoftmax", ForFiles},
     .on_nodes = {{"Log", fuse_consecutive_log_softmax}}},
    {.info = {"fuse_min_max_into_clip", "Turns Min and Max with constant bounds into Clip", Always},
     .on_nodes = {{"Min Max", fuse_min_max_into_clip}}},
    {.info = {"rewrite_where", "Drops a Not before Where by swapping the choices", Always},
     .on_nodes = {{"Where", rewrite_where}}},
    {.info = {"fuse_pad_into_conv", "Moves a Pad of zeros into the pads of a Conv", Always},
     .on_nodes = {{"Conv", fuse_pad_into_conv}}, .needs = "Pad"},
    {.info = {"fuse_pad_into_pool", "Moves a Pad of zeros into an AveragePool, or one of -inf into a MaxPool", Always},
     .on_nodes = {{"AveragePool MaxPool", fuse_pad_into_pool}}, .needs = "Pad"},
    {.info = {"fuse_bn_into_conv",
              "Folds BatchNormalization into the weights and bias of a Conv or ConvTranspose", Always},
     .on_nodes = {{"BatchNormalization", fuse_bn_into_conv}}},
    {.info = {"fuse_add_bias_into_conv",
              "Folds a per-channel Add or Sub into the bias of a Conv or ConvTranspose", Always},
     .on_nodes = {{"Add Sub", fuse_add_bias_into_conv}}},
    {.info = {"fuse_mul_into_conv",
              "Folds a per-channel Mul or Div into the weights and bias of a Conv or ConvTranspose", Always},
     .on_nodes = {{"Mul Div", fuse_mul_into_conv}}},
    {.info = {"replace_einsum_with_matmul",
              "Turns an Einsum that is a batched product into MatMul, with Transposes if need be", Always},
     .on_nodes = {{"Einsum", replace_einsum_with_matmul}}},
    {.info = {"fuse_matmul_add_bias_into_gemm", "Turns MatMul of matrices and Add into Gemm", ForFiles},
     .on_nodes = {{"Add", fuse_matmul_add_bias_into_gemm}}},
    {.info = {"fuse_transpose_into_gemm", "Turns a Transpose before Gemm into transA or transB", Always},
     .on_nodes = {{"Gemm", fuse_transpose_into_gemm}}, .needs = "Transpose"},
    {.info = {"eliminate_deadend", "Removes nodes that no output needs", Always},
     .on_graph = eliminate_deadend},
    {.info = {"eliminate_unused_initializer",
              "Removes initializers that nothing reads and that are not inputs", Always},
     .on_graph = eliminate_unused_initializer},
    {.info = {"eliminate_duplicate_initializer", "Merges equal initializers", Always},
     .on_graph = eliminate_duplicate_initializer},
    {.info = {"eliminate_common_subexpression",
              "Merges equal nodes on equal inputs, except random and unknown operators", Always},
     .on_graph = eliminate_common_subexpression},
    {.info = {"fuse_consecutive_concats", "Flattens nested Concats on one axis", Always},
     .on_graph = fuse_consecutive_concats, .needs = "Concat"},
    {.info = {"fuse_qkv",
              "Turns three or more MatMuls of one input with constant weights into one and a Split", Always},
     .on_graph = fuse_qkv, .needs = "MatMul"},
    {.info = {"eliminate_nop_monotone_argmax",
              "Skips Exp, Log, Sqrt, and Softmax or LogSoftmax on the same axis, before ArgMax; ties can change",
              OnRequest},
     .on_nodes = {{"ArgMax", eliminate_nop_monotone_argmax}}},
    {.info = {"adjust_slice_and_matmul", "Turns MatMul(Slice(x), w) into Slice(MatMul(x, w))", OnRequest},
     .on_nodes = {{"MatMul", adjust_slice_and_matmul}}},
    {.info = {"adjust_add", "Makes the constant operand of an Add its second", OnRequest},
     .on_nodes = {{"Add", adjust_add}}},
    {.info = {"split_init", "Keeps the part that depends on constants alone, with its results as outputs", OnRequest},
     .on_model = split_init},
    {.info = {"split_predict",
              "Keeps what split_init drops, with those results as inputs of the same names", OnRequest},
     .on_model = split_predict},
    {.info = {"rewrite_input_dtype", "Turns int64 inputs into int32 ones and a Cast", OnRequest},
     .on_model = rewrite_input_dtype},
    {.info = {"rename_input_output",
              "Names the inputs input_0, input_1, ... and the outputs output_0, output_1, ...", OnRequest},
     .on_model = rename_input_output},
    {.info = {"set_unique_name_for_nodes", "Gives every node a name of its own", OnRequest},
     .on_model = set_unique_name_for_nodes},
    {.info = {"lift_lexical_references",
              "Lists the outer values that a node's subgraphs read in its attribute __control_inputs", OnRequest},
     .on_model = lift_lexical_references},
};
// clang-format on

constexpr auto kPrunedPasses = [] {
  auto kept = std::to_array(kPasses);
  for (Pass& pass : kept) {
    pass.info.description = {};
    if (pass.info.when != Always || !can_meet(pass.needs)) pass = {pass.info};
    for (Pass::OnNode& on_node : pass.on_nodes) {
      if (!can_meet(on_node.op_types)) on_node = {};
    }
  }
  return kept;
}();

}  // namespace

std::span<const Pass> all_passes() { return kPasses; }

std::span<const Pass> passes_for_loading() { return kGraphOperators.empty() ? all_passes() : kPrunedPasses; }

}  // namespace minirt::passes
