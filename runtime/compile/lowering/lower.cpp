#include "compile/lowering/lower.h"

#include <algorithm>

#include "compile/lowering/quantized.h"
#include "compile/lowering/rules.h"
#include "passes/driver.h"

namespace minirt::runtime {
namespace {

constexpr std::string_view kIntegerStep = "use_integer_kernels";
constexpr std::string_view kDequantizingStep = "dequantize_constants";
constexpr std::string_view kWinogradStep = "allow_winograd";

using NodeRule = decltype(passes::Rule::on_node);

bool decline(passes::Rewriter& /*graph*/, ir::Node& /*node*/) { return false; }

/// A reduced build leaves out a rule that matches only models with one of these operators, if it takes none of them.
constexpr NodeRule needing(std::initializer_list<std::string_view> op_types, NodeRule rule) {
  constexpr std::string_view kKept =
#include "selected_operators.inc"
      ;
  // The names stand between commas.
  const auto is_kept = [&](std::string_view op_type) {
    for (auto at = kKept.find(op_type); at != std::string_view::npos; at = kKept.find(op_type, at + 1)) {
      if (kKept[at - 1] == ',' && kKept[at + op_type.size()] == ',') return true;
    }
    return false;
  };
  return kKept.empty() || std::ranges::any_of(op_types, is_kept) ? rule : decline;
}

/// These go first, since fusing would take their patterns apart.
constexpr passes::Rule kRecognizers[] = {
    {"recognize_activations", "Mul Div", needing({"Mul"}, lowering::recognize_gated_activation)},
    {"recognize_activations", "Mul Div", needing({"Mul", "Div"}, lowering::recognize_hard_sigmoid)},
    {"recognize_layer_norm", "Mul", needing({"ReduceMean"}, lowering::recognize_layer_norm)},
    {"recognize_layer_norm", "Add", needing({"ReduceMean", "LayerNormalization"}, lowering::fuse_layer_norm_bias)},
};

#ifdef MINIRT_WITHOUT_QUANTIZATION
// A reduced build refuses the models that these steps are for, but still knows their names.
constexpr passes::Rule kIntegerRules[] = {{kIntegerStep, "QuantizeLinear", decline}};
constexpr passes::Rule kDequantizations[] = {{kDequantizingStep, "DequantizeLinear", decline}};
#else
/// These keep tensors in 8 bits for the CPU's integer kernels.
constexpr passes::Rule kIntegerRules[] = {
    {kIntegerStep,
     "Reshape Flatten Squeeze Unsqueeze Transpose Slice Split Gather Pad DepthToSpace SpaceToDepth MaxPool Resize "
     "Shape Size",
     lowering::delay_dequantization},
    {kIntegerStep, "Reshape Flatten Squeeze Unsqueeze Transpose Slice Split QuantizeLinear", lowering::fold_bytes},
    {kIntegerStep, "MaxPool Resize", lowering::sample_bytes},
    {kIntegerStep, "Conv Gemm MatMul", lowering::multiply_integers},
    {kIntegerStep, "Mul", lowering::scale_integer_product},
    {kIntegerStep, "", lowering::extend_integer_product},
    {kIntegerStep, "QuantizeLinear", lowering::fuse_quantization},
    {kIntegerStep, "QuantizeLinear", lowering::quantize_before_concat},
    {kIntegerStep, "QuantizeLinear", lowering::tabulate},
};

/// The weights that those have left run in float.
constexpr passes::Rule kDequantizations[] = {
    {kDequantizingStep, "DequantizeLinear", lowering::dequantize_constant},
};
#endif

constexpr passes::Rule kFusions[] = {
    {kWinogradStep, "Conv", lowering::allow_winograd},
    {"fuse_scale", "Gemm", lowering::separate_scale},
    {"fuse_scale", "Mul Div", needing({"Mul", "Div"}, lowering::fuse_scale)},
    {"fuse_addend", "Add", lowering::fuse_addend},
    {"fuse_activation", "", lowering::fuse_activation},
    {"fuse_attention", "MatMul", needing({"Softmax"}, lowering::fuse_attention)},
};

/// These save trips to memory, and take what the epilogues have left.
constexpr passes::Rule kTilings[] = {
    {"fuse_channel_gate", "Conv minirt.private.ConvFused", needing({"Mul"}, lowering::fuse_channel_gate)},
    {"fuse_channel_shuffle", "Reshape", needing({"Transpose"}, lowering::fuse_channel_shuffle)},
    {"chain_convolutions", "Conv minirt.private.ConvFused", lowering::chain_convolutions},
    {"fuse_elementwise", "BatchNormalization", needing({"BatchNormalization"}, lowering::spell_out_batch_norm)},
    {"fuse_elementwise", "", lowering::fuse_elementwise},
};

constexpr std::span<const passes::Rule> kPhases[] = {kRecognizers, kIntegerRules, kDequantizations, kFusions, kTilings};

}  // namespace

std::vector<std::string_view> lowering_steps() {
  std::vector<std::string_view> names;
  for (const auto& phase : kPhases) {
    for (const passes::Rule& rule : phase) {
      if (names.empty() || names.back() != rule.name) names.push_back(rule.name);
    }
  }
  return names;
}

void lower(ir::Model& model, const RegistrySemantics& semantics, const LoweringOptions& options) {
  passes::Options driver{.skip = options.skipped_steps, .purpose = passes::Purpose::Run};
  if (!options.allow_winograd) driver.skip.emplace_back(kWinogradStep);
  if (!options.for_cpu) driver.skip.emplace_back(kIntegerStep);
  for (const passes::Rule& rule : kTilings) {
    if (!options.for_cpu) driver.skip.emplace_back(rule.name);
  }
  passes::Exactness exactness(*model.graph);
  for (const auto& phase : kPhases) passes::rewrite(model, semantics, phase, driver, &exactness);
}

}  // namespace minirt::runtime
