#include "lowering/lower.h"

#include <algorithm>

#include "lowering/rules.h"
#include "passes/driver.h"

namespace minirt::runtime {
namespace {

constexpr std::string_view kWinogradStep = "allow_winograd";

/// These go first, since fusing would take their patterns apart.
constexpr passes::Rule kRecognizers[] = {
    {"recognize_activations", "Mul Div", lowering::recognize_gated_activation},
    {"recognize_activations", "Mul Div", lowering::recognize_hard_sigmoid},
    {"recognize_layer_norm", "Mul Add", lowering::recognize_layer_norm},
};

constexpr passes::Rule kFusions[] = {
    {"fuse_scale", "Mul Div", lowering::fuse_scale},        {"fuse_addend", "Add", lowering::fuse_addend},
    {"fuse_activation", "", lowering::fuse_activation},     {"fuse_attention", "MatMul", lowering::fuse_attention},
    {kWinogradStep, "", nullptr, lowering::allow_winograd},
};

/// These save trips to memory, and take what the epilogues have left.
constexpr passes::Rule kTilings[] = {
    {"fuse_channel_gate", "Conv minirt.private.ConvFused", lowering::fuse_channel_gate},
    {"chain_convolutions", "Conv minirt.private.ConvFused", lowering::chain_convolutions},
    {"fuse_elementwise", "", lowering::fuse_elementwise},
};

constexpr std::span<const passes::Rule> kPhases[] = {kRecognizers, kFusions, kTilings};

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
  for (const passes::Rule& rule : kTilings) {
    if (!options.tile_for_cpu) driver.skip.emplace_back(rule.name);
  }
  for (const auto& phase : kPhases) passes::rewrite(model, semantics, phase, driver);
}

}  // namespace minirt::runtime
